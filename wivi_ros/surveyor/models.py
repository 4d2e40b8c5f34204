"""Updating the model in a process of its own, and having the localizer load it."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from std_srvs.srv import Trigger
from wivi_localization.srv import LoadModel

from wivi.errors import WiviError
from wivi.model.writer import check_destination
from wivi.surveyor.driver import Steps
from wivi.surveyor.swap import roll_back
from wivi_ros.node import WiviNode
from wivi_ros.process import Process

_NICENESS = 10
_LOADING_S = 120.0
_NO_LOCALIZER = "No localizer is running; the next one to start will load it."


class Models:
    def __init__(self, node: WiviNode, database: Path) -> None:
        settings = node.settings
        self._folder = Path(settings.model).expanduser().absolute()
        check_destination(self._folder)
        self._command = [sys.executable, "-m", "wivi_cli", "update", "--json"]
        self._command += [f"--threads={settings.train_threads}"]
        self._command += [f"--method={settings.method}"] if settings.method else []
        self._command += [str(database.absolute()), str(self._folder)]
        self._request = LoadModel.Request(model=str(self._folder))
        self._load = node.create_client(LoadModel, "wivi/load_model")
        own_group = MutuallyExclusiveCallbackGroup()
        node.create_service(
            Trigger, "wivi/rollback_model", self._on_rollback, callback_group=own_group
        )

    def update(self) -> Steps[tuple[bool, str]]:
        """Returns whether the model was replaced, and a report. A kill does no harm."""
        with Process(self._command) as process:
            os.setpriority(os.PRIO_PROCESS, process.pid, max(_NICENESS, os.nice(0)))
            try:
                while process.poll() is None:
                    yield "Updating the model"
            finally:
                process.kill()
            lines = process.output.splitlines()
        reports = [line for line in lines if line.startswith('{"swapped"')]
        if not reports:
            cause = lines[-1] if lines and process.returncode > 0 else "The process was killed."
            raise WiviError(f"The model was not updated. {cause.removeprefix('Error: ')}")
        report = json.loads(reports[-1])
        return report["swapped"], report["message"]

    def load(self) -> Steps[str]:
        if not self._load.service_is_ready():
            return _NO_LOCALIZER
        answer, deadline = self._load.call_async(self._request), time.monotonic() + _LOADING_S
        while not answer.done() and time.monotonic() < deadline:
            yield "Loading the model"
        if not (answer.done() and answer.result().success):
            cause = answer.result().message if answer.done() else "It gave no answer."
            raise WiviError(f"The localizer did not load {self._folder}. {cause}")
        return "The localizer uses it."

    async def _on_rollback(self, _: Any, response: Trigger.Response) -> Trigger.Response:
        try:
            roll_back(self._folder)
        except (WiviError, OSError) as error:
            return Trigger.Response(success=False, message=str(error))
        loaded = LoadModel.Response(success=True, message=_NO_LOCALIZER)
        if self._load.service_is_ready():
            loaded = await self._load.call_async(self._request)
        message = f"Restored the previous model. {loaded.message}"
        return Trigger.Response(success=loaded.success, message=message)
