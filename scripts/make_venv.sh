#!/bin/sh
# Makes .venv, on top of the sourced ROS install if there is one, and on ROS wheels if not.
# Usage: make_venv.sh EXTRAS
set -eu

make_venv() {
  [ -d .venv ] || "$PYTHON" -m venv "$@" .venv
  # Ubuntu 22.04's pip builds with the system's setuptools, which cannot read pyproject.toml.
  .venv/bin/python -m pip install "pip>=23"
}

if [ -n "${ROS_DISTRO:-}" ]; then
  make_venv --system-site-packages
  # ROS's messages are compiled against the system's NumPy, so its major version must stay.
  major=$("$PYTHON" -c 'import numpy; print(numpy.__version__.split(".")[0])')
  .venv/bin/pip install --no-compile --editable ".${1:+[$1]}" "numpy==$major.*"
else
  if [ "$(uname -sm)" != "Linux x86_64" ]; then
    echo "ROS wheels exist only for x86-64 Linux. Install ROS 2, source it, and run make again." >&2
    exit 1
  fi
  make_venv
  .venv/bin/pip install --no-compile --editable ".${1:+[$1]}" --requirement scripts/ros-wheels.txt
  # The wheels name include folders of the machine that built them, which CMake refuses.
  sed -i 's|"/opt/python/[^"]*"|""|' .venv/share/*/cmake/*__rosidl_generator_pyExport.cmake
fi

# Python reads .pth files in order of name, and this one must precede the wheels' own.
site=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
ln -sf "$PWD/scripts/wivi_workspace.py" "$site"
echo "import wivi_workspace" > "$site/00_wivi_workspace.pth"
