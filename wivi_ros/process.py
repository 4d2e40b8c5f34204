"""One of the package's executables in a child process."""

import ctypes
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix

from wivi_ros.dds import PACKAGE

_PRCTL, _PR_SET_PDEATHSIG = ctypes.CDLL(None).prctl, 1


def node_command(
    executable: str,
    parameters: Mapping[str, Any],
    namespace: str = "",
    ros_arguments: Sequence[str] = (),
) -> list[str]:
    command = [str(Path(get_package_prefix(PACKAGE), "lib", PACKAGE, executable)), "--ros-args"]
    if namespace:
        command += ["-r", f"__ns:=/{namespace.strip('/')}"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, default=str)}"]
    return [*command, *ros_arguments]


class Process(subprocess.Popen):
    """Keeps its output, and never outlives the thread that started it."""

    def __init__(self, command: Sequence[str]) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        super().__init__(
            command,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=lambda: _PRCTL(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )

    @property
    def output(self) -> str:
        """Standard output and standard error so far."""
        log = self._log.fileno()
        return os.pread(log, os.fstat(log).st_size, 0).decode(errors="replace")

    def interrupt(self, timeout_s: float = 30.0) -> int:
        """Presses Ctrl-C, kills whatever is left after the timeout, and returns the exit code."""
        self.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self.wait(timeout_s)
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        return self.wait()

    def __exit__(self, *error: object) -> None:
        self.interrupt()
        self._log.close()
