"""Running an update in a process of its own, so that the robot's work goes on beside it."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, Generic, TypeVar

from wivi.errors import WiviError
from wivi.survey.database import SurveyDatabase

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_NICENESS = 10


class UpdateProcess(Generic[Result]):
    """Calls `function(database, *arguments)` at low priority, and logs what it logs.

    The process ends with the `with` block, or with its parent. That does no harm to an update.
    """

    def __init__(self, function: Callable[..., Result], database: Path, *arguments: Any) -> None:
        self._connection, child = Pipe()
        self._outcome: tuple[str, Any] | None = None
        # multiprocessing's own processes would run the node's executable a second time.
        with child:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(child.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[child.fileno()],
                start_new_session=True,
            )
        self.pid = self._process.pid
        os.setpriority(os.PRIO_PROCESS, self.pid, max(_NICENESS, os.nice(0)))
        self._connection.send((function, database, arguments))

    def __enter__(self) -> "UpdateProcess[Result]":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()

    def done(self, timeout_s: float | None = 0.0) -> bool:
        while self._outcome is None and self._connection.poll(timeout_s):
            try:
                kind, value = self._connection.recv()
            except (EOFError, OSError):
                code = self._process.wait()
                how = "was killed, perhaps for lack of memory" if code < 0 else "crashed"
                kind, value = "error", f"The training process {how}."
            if kind == "log":
                log.log(value[0], "%s", value[1])
            else:
                self._outcome = kind, value
        return self._outcome is not None

    def result(self) -> Result:
        """Waits for the function's result. Raises WiviError if it failed."""
        self.done(timeout_s=None)
        assert self._outcome
        kind, value = self._outcome
        if kind == "error":
            raise WiviError(value)
        return value


class _SendToParent(logging.Handler):
    def __init__(self, parent: Connection) -> None:
        super().__init__()
        self._parent = parent

    def emit(self, record: logging.LogRecord) -> None:
        self._parent.send(("log", (record.levelno, self.format(record))))


def _serve(parent: Connection) -> None:
    function, path, arguments = parent.recv()

    def exit_with_parent() -> None:
        parent.poll(None)  # The parent sends nothing more, so this returns when it has gone.
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    logging.getLogger("wivi").addHandler(_SendToParent(parent))
    logging.getLogger("wivi").setLevel(logging.INFO)
    try:
        with SurveyDatabase.open(path) as database:
            parent.send(("result", function(database, *arguments)))
    except (WiviError, OSError) as error:
        parent.send(("error", str(error)))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
