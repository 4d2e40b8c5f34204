#!/bin/sh
# Builds the package into install/, with stand-ins for the interface packages that ROS lacks here.
set -eu

export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"
for tool in cmake c++; do
  command -v $tool > /dev/null || {
    echo "Building the messages needs $tool: sudo apt install cmake g++ python3-dev" >&2
    exit 1
  }
done

packages=.
for stand_in in test/interfaces/*/; do
  name=$(basename "$stand_in")
  if [ -d "install/$name" ] || ! python -c "import $name" 2> /dev/null; then
    packages="$packages $stand_in"
  fi
done

python -m colcon build --symlink-install --paths $packages --cmake-args --no-warn-unused-cli \
  -Wno-dev -DBUILD_TESTING=OFF -DINSTALL_PYTHON_PACKAGES=OFF \
  -DPython3_EXECUTABLE="$VIRTUAL_ENV/bin/python"
