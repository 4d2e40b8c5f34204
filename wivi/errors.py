"""The one exception that users are meant to see."""


class WiviError(Exception):
    """A fault in the input or the set-up. The message names the cause and, if known, the cure."""
