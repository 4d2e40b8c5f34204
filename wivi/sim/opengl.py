"""MuJoCo with an OpenGL context that needs no screen."""

import atexit
import os
from contextlib import suppress
from ctypes.util import find_library
from functools import cache
from importlib import import_module
from typing import Any

from wivi.errors import WiviError


@cache
def load_mujoco() -> tuple[Any, Any]:
    """The `mujoco` module, and the one context in which this process draws."""
    if "MUJOCO_GL" not in os.environ:
        os.environ["MUJOCO_GL"] = "osmesa" if find_library("OSMesa") else "egl"
    # For frames this small, Mesa's threads cost more than they save.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    # Triton, which torch loads, has an LLVM of its own and crashes if Mesa's came first.
    with suppress(ImportError):
        import_module("triton")
    try:
        import mujoco

        context = mujoco.GLContext(1, 1)
        context.make_current()
    except ModuleNotFoundError as error:
        raise WiviError(
            f"The simulator needs {error.name}. In WiVi's folder, run `pip install '.[sim]'`."
        ) from error
    except Exception as error:  # Each missing library fails in a way of its own.
        raise WiviError(
            f"The simulator's cameras need OpenGL, and {os.environ['MUJOCO_GL']} did not start "
            f"({error}). Install it with `sudo apt install libosmesa6`."
        ) from error
    atexit.register(context.free)  # Its destructor would run after PyOpenGL is gone.
    return mujoco, context
