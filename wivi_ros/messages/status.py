"""A status, and its constant in the message."""

from wivi_localization import msg

from wivi.estimate import Status

STATUS_CODES = {status: getattr(msg.Status, status.name) for status in Status}
STATUS_OF_CODE = {code: status for status, code in STATUS_CODES.items()}
