"""Updating the model in a process of its own, and having the localizer load it."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from std_srvs.srv import Trigger
from wivi_localization.srv import LoadModel

from wivi.errors import WiviError
from wivi.model.storage import check_destination
from wivi.surveyor.driver import Result, Steps
from wivi.train.update import Update, check_update, roll_back, update_model
from wivi.train.update_process import UpdateProcess
from wivi_ros.node import WiviNode

_LOADING_S = 120.0
_NO_LOCALIZER = "No localizer is running. The next one to start will load the model."


class ModelUpdater:
    def __init__(self, node: WiviNode, database: Path) -> None:
        self._database, self._settings = database, node.settings.training()
        self._folder = Path(node.settings.model).expanduser().absolute()
        check_destination(self._folder)
        self._request = LoadModel.Request(model=str(self._folder))
        self._load = node.create_client(LoadModel, "wivi/load_model")
        own_group = MutuallyExclusiveCallbackGroup()
        node.create_service(
            Trigger, "wivi/rollback_model", self._on_rollback, callback_group=own_group
        )

    def check(self, has_images: bool) -> Steps[None]:
        """Raises WiviError if an update after a survey would fail, whatever the survey holds."""
        activity, failure = "Checking that the model can be trained", "The model cannot be trained."
        yield from self._run(activity, failure, check_update, has_images)

    def update(self) -> Steps[Update]:
        return (
            yield from self._run("Updating the model", "The model was not updated.", update_model)
        )

    def load(self) -> Steps[str]:
        if not self._load.service_is_ready():
            return _NO_LOCALIZER
        answer, deadline = self._load.call_async(self._request), time.monotonic() + _LOADING_S
        while not answer.done() and time.monotonic() < deadline:
            yield "Loading the model"
        if not (answer.done() and answer.result().success):
            cause = (
                answer.result().message
                if answer.done()
                else "The service wivi/load_model did not answer."
            )
            raise WiviError(f"The localizer did not load {self._folder}. {cause}")
        return f"The localizer has loaded {self._folder}."

    def _run(
        self, activity: str, failure: str, function: Callable[..., Result], *arguments: Any
    ) -> Steps[Result]:
        arguments = self._folder, self._settings, *arguments
        with UpdateProcess(function, self._database, *arguments) as process:
            while not process.done():
                yield activity
            try:
                return process.result()
            except WiviError as error:
                raise WiviError(f"{failure} {error}") from error

    async def _on_rollback(self, _: Any, response: Trigger.Response) -> Trigger.Response:
        try:
            rollback = roll_back(self._folder)
        except (WiviError, OSError) as error:
            return Trigger.Response(success=False, message=str(error))
        loaded = LoadModel.Response(success=True, message=_NO_LOCALIZER)
        if self._load.service_is_ready():
            loaded = await self._load.call_async(self._request)
        message = f"{rollback.message} {loaded.message}"
        return Trigger.Response(success=loaded.success, message=message)
