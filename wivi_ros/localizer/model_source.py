"""The model: read at the start, and swapped by `wivi/load_model`."""

import os
import threading
from collections.abc import Callable

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future
from threadpoolctl import threadpool_limits
from wivi_localization.srv import LoadModel

from wivi import load_model
from wivi.errors import WiviError
from wivi.locate.localizer import Localizer
from wivi_ros.node import WiviNode


class ModelSource:
    """`on_load` may refuse a model by raising WiviError."""

    def __init__(self, node: WiviNode, on_load: Callable[[Localizer], None]) -> None:
        self._node, self._on_load = node, on_load
        self._folder: str = node.settings.model
        self.localizer: Localizer | None = None
        self.absence = ""
        """Why there is no model."""
        # Its own group, because the callback waits while the others go on.
        group = MutuallyExclusiveCallbackGroup()
        node.create_service(LoadModel, "wivi/load_model", self._swap, callback_group=group)

    def load(self) -> None:
        try:
            self._accept(self._read(self._folder))
        except (WiviError, OSError) as error:
            if not self._node.settings.wait_for_model:
                raise
            self.absence = f"{error} Waiting for wivi/load_model."
            self._node.get_logger().warning(self.absence)

    def _read(self, folder: str) -> Localizer:
        if not folder:
            raise WiviError("The parameter 'model' is not set. `wivi train` makes a model.")
        threads = self._node.settings.threads
        # BLAS would take every core. The variable reaches the copies of it that load later.
        os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
        localizer = load_model(folder, threads)
        threadpool_limits(threads)
        _ = localizer.model.maps  # A damaged part must show now, and not halfway through a swap.
        return localizer

    def _accept(self, localizer: Localizer) -> None:
        self._on_load(localizer)
        self.localizer, self._folder = localizer, str(localizer.model.folder)
        self._node.get_logger().info(f"Loaded {self._folder} ({localizer.manifest.method}).")

    async def _swap(
        self, request: LoadModel.Request, response: LoadModel.Response
    ) -> LoadModel.Response:
        read, executor = Future(), self._node.executor

        def read_aside() -> None:
            try:
                read.set_result(self._read(request.model or self._folder))
            except Exception as error:  # Whatever is wrong with it, the old model serves on.
                read.set_exception(error)
            if executor:
                executor.wake()

        threading.Thread(target=read_aside, name="load_model", daemon=True).start()
        try:
            self._accept(await read)
        except Exception as error:
            response.message = str(error)
            self._node.get_logger().error(f"The model was not changed. {error}")
        else:
            response.success, response.message = True, f"Loaded {self._folder}."
        return response
