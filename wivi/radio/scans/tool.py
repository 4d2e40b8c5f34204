"""Running one of the system's WiFi tools."""

import os
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from wivi.errors import WiviError

_LONGEST_S = 30.0


def run_tool(command: Sequence[str], stopping: threading.Event) -> str:
    """Its output, in English. Raises WiviError if it fails or hangs, or once `stopping` is set."""
    name = " ".join(command)
    deadline_s = time.monotonic() + _LONGEST_S
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, "LC_ALL": "C.UTF-8", "LANGUAGE": "C"},
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise WiviError(f"Cannot run {command[0]}: {error.strerror}.") from error
    with process:
        while not stopping.is_set() and time.monotonic() < deadline_s:
            with suppress(subprocess.TimeoutExpired):
                output, errors = process.communicate(timeout=0.2)
                if process.returncode:
                    raise WiviError(f"`{name}` said: {' '.join(errors.split()).rstrip('.')}.")
                return output
        process.kill()
    raise WiviError(f"`{name}` did not finish.")
