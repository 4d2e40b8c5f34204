"""Does for .venv what `source install/setup.sh` does for a shell, each time its Python starts."""

import os
import sys
from pathlib import Path


def prepend(variable: str, folders: list[Path]) -> bool:
    """Returns whether any of the folders was missing from the search path."""
    present = [part for part in os.environ.get(variable, "").split(":") if part]
    missing = [str(folder) for folder in folders if str(folder) not in present]
    os.environ[variable] = ":".join(missing + present)
    return bool(missing)


def enter() -> None:
    install = Path(__file__).resolve().parents[1] / "install"
    prefixes = [index.parents[1] for index in install.glob("*/share/ament_index")]
    # Humble installs Python packages under local/.
    for layout in ("lib/python3*/site-packages", "local/lib/python3*/dist-packages"):
        sys.path.extend(str(folder) for prefix in prefixes for folder in prefix.glob(layout))

    on_wheels = Path(__file__).with_name("ros_wheels_bootstrapper.pth").exists()
    prepend("AMENT_PREFIX_PATH", [*prefixes, Path(sys.prefix)] if on_wheels else prefixes)
    # The loader reads its path once, so Python must start again. The wheels are about to do that.
    changed = prepend("LD_LIBRARY_PATH", [prefix / "lib" for prefix in prefixes])
    if changed and (not on_wheels or "_ROS_WHEELS_BOOTSTRAP_COMPLETE" in os.environ):
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


# pip was told not to compile, since most of torch is never imported. What is must be cached.
sys.dont_write_bytecode = False
enter()
