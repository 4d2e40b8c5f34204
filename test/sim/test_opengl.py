import os
import subprocess
import sys


def test_missing_opengl_names_the_package_to_install():
    code = "from wivi.sim.opengl import load_mujoco; load_mujoco()"
    without = {**os.environ, "MUJOCO_GL": "disable"}
    result = subprocess.run([sys.executable, "-c", code], env=without, capture_output=True)
    assert b"WiviError" in result.stderr.splitlines()[-1]
    assert b"sudo apt install libosmesa6" in result.stderr.splitlines()[-1]
