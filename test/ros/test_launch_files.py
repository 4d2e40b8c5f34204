import os
import re
import shutil
import subprocess
from dataclasses import fields
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from ament_index_python.packages import get_package_prefix
from rcl_interfaces.srv import GetParameters
from rclpy.action import ActionClient
from wivi_localization.action import Survey
from wivi_localization.msg import Status

from jvwl_ros.rssi_scanner import ScannerSettings
from lrf_wivi_ros.csi_driver import DriverSettings
from wivi_ros.dds import LATCHED, PACKAGE
from wivi_ros.localizer.settings import LocalizerSettings
from wivi_ros.sim_robot.settings import RobotSettings
from wivi_ros.surveyor.settings import SurveyorSettings

ROOT = Path(__file__).parents[2]
LAUNCH_FILES = sorted(ROOT.glob("launch/*.launch.xml"))
SETTINGS = {
    "csi_driver": DriverSettings,
    "rssi_scanner": ScannerSettings,
    "lrf_wivi_node": LocalizerSettings,
    "jvwl_node": LocalizerSettings,
    "surveyor": SurveyorSettings,
    "sim_robot": RobotSettings,
}
PATIENT = "sigterm_timeout:=25"  # A busy computer may need over 5 s to end three nodes.
needs_launch = pytest.mark.skipif(not shutil.which("ros2"), reason="there is no ros2 command")


def parameters_of(executable):
    return {"use_sim_time", *(setting.name for setting in fields(SETTINGS[executable]))}


def each_method(text):
    return {text.replace("$(var method)", method) for method in ("lrf_wivi", "jvwl")}


def files_named_in(text):
    names = re.findall(rf"\$\(find-pkg-share {PACKAGE}\)/((?:\$\(var method\)|[\w./])+)", text)
    return [ROOT / each for name in names for each in each_method(name)]


def arguments_of(path):
    included = [each for each in files_named_in(path.read_text()) if each.parent.name == "launch"]
    own = {argument.get("name") for argument in ElementTree.parse(path).findall("arg")}
    return own.union(*map(arguments_of, included))


@pytest.mark.parametrize("path", LAUNCH_FILES, ids=lambda path: path.name)
def test_everything_that_a_launch_file_names_exists(path):
    text, launch = path.read_text(), ElementTree.parse(path)
    assert all(named.is_file() for named in files_named_in(text))
    variables = arguments_of(path) | {let.get("name") for let in launch.iter("let")}
    assert set(re.findall(r"\$\(var (\w+)\)", text)) <= variables
    for include in launch.iter("include"):
        for target in files_named_in(include.get("file")):
            assert {argument.get("name") for argument in include} <= arguments_of(target)
    for node in launch.iterfind(f".//node[@pkg='{PACKAGE}']"):
        for executable in each_method(node.get("exec")):
            assert Path(get_package_prefix(PACKAGE), "lib", PACKAGE, executable).is_file()
            named = {param.get("name") for param in node.iterfind("param[@name]")}
            assert named <= parameters_of(executable)
    shared = {each.get("name") for each in launch.iter("set_parameter")}
    assert shared <= parameters_of("lrf_wivi_node")


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.yaml")), ids=lambda path: path.name)
def test_parameter_files_name_only_real_parameters(path):
    for section, content in yaml.safe_load(path.read_text()).items():
        assert section.startswith("/**"), "It would be ignored in a namespace."
        if (executable := section.split("/")[-1]) in SETTINGS:
            assert set(content["ros__parameters"]) <= parameters_of(executable)


def test_package_xml_lists_every_package_that_is_imported_or_launched():
    listed = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter()}
    source = "".join(path.read_text() for path in ROOT.glob("*_ros/**/*.py"))
    imported = re.findall(r"^ *from (\w+)\.(?:msg|srv|action) import", source, re.MULTILINE)
    nodes = (node for path in LAUNCH_FILES for node in ElementTree.parse(path).iter("node"))
    assert {*imported, *(node.get("pkg") for node in nodes)} <= listed


def test_the_dds_profile_adds_no_network_transport_that_would_ignore_localhost_only():
    profile = ElementTree.parse(ROOT / "config/fastdds.xml")
    assert [each.text for each in profile.iterfind(".//{*}transport_descriptor/{*}type")] == ["SHM"]
    assert profile.find(".//{*}useBuiltinTransports") is None


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="there is no systemd")
def test_systemd_accepts_the_example_unit():
    command = ["systemd-analyze", "verify", ROOT / "config/wivi.service"]
    verified = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "wivi.service" not in verified.stderr


def test_rviz_shows_only_topics_that_the_package_publishes():
    source = "".join(path.read_text() for path in ROOT.glob("wivi_ros/**/*.py"))
    rviz = yaml.safe_load((ROOT / "config/wivi.rviz").read_text())
    topics = [
        d["Topic"]["Value"] for d in rviz["Visualization Manager"]["Displays"] if "Topic" in d
    ]
    assert topics
    assert all(f'"{topic}"' in source for topic in topics)


@needs_launch
@pytest.mark.parametrize(
    ("name", "arguments", "namespaces", "publishes_tf"),
    [
        ("lrf_wivi", "", [""], False),
        ("jvwl", "namespace:=ada", ["ada/"], False),
        ("beside_amcl", "reseed_amcl:=true", [""], False),
        ("replace_amcl", "method:=jvwl", [""], True),
        ("server", "robots:=ada,bee,cog publish_tf:=true", ["ada/", "bee/", "cog/"], True),
    ],
)
def test_ros2_launch_starts_the_localizers(
    ros, sim_model, name, arguments, namespaces, publishes_tf
):
    heard = [ros.listen(Status, f"{namespace}wivi/status", LATCHED) for namespace in namespaces]
    command = ["ros2", "launch", PACKAGE, f"{name}.launch.xml", f"model:={sim_model}"]
    launch = ros.run([*command, *arguments.split(), PATIENT])

    ros.wait_for(lambda: all(heard), "a status from each node")
    assert {(s[-1].model, s[-1].publishes_tf) for s in heard} == {(str(sim_model), publishes_tf)}
    assert launch.interrupt() == 0
    assert launch.output.count("process started") == len(namespaces)
    assert launch.output.count("finished cleanly") == len(namespaces)


@needs_launch
@pytest.mark.parametrize(
    "arguments", ["cameras.launch.xml drivers:=false mounts:=false", "wifi.launch.xml"]
)
def test_ros2_launch_takes_the_drivers_files_with_the_hardware_off(ros, arguments):
    assert ros.run(["ros2", "launch", PACKAGE, *arguments.split()]).wait(90) == 0


@needs_launch
@pytest.mark.parametrize(("name", "nodes"), [("survey", 2), ("demo", 3)])
def test_ros2_launch_starts_the_surveyor(ros, sim_model, tmp_path, name, nodes):
    statuses = ros.listen(Status, "wivi/status", LATCHED)
    arguments = [f"model:={sim_model}", f"database:={tmp_path}/site.db", "start:=none", "rooms:=1"]
    domain = f"domain:={os.environ['ROS_DOMAIN_ID']}"
    arguments += [domain, PATIENT, "camera_topics:=front:=/eye/image"]
    launch = ros.run(["ros2", "launch", PACKAGE, f"{name}.launch.xml", *arguments])

    surveyor = ActionClient(ros.node, Survey, "wivi/survey")
    ros.wait_for(lambda: statuses and surveyor.server_is_ready(), "the localizer and the surveyor")
    ros.wait_for(lambda: name == "survey" or ros.node.count_publishers("/odom"), "the robot")
    assert statuses[-1].model == str(sim_model)
    for node in ("surveyor", "lrf_wivi_node"):
        (value,) = ros.call(GetParameters, f"{node}/get_parameters", names=["camera_topics"]).values
        assert value.string_array_value == ["front:=/eye/image"]
    assert launch.interrupt() == 0
    assert launch.output.count("finished cleanly") == nodes


@needs_launch
@pytest.mark.parametrize(
    "arguments",
    ["beside_amcl.launch.xml namespace:=ada shared_tf:=false", "server.launch.xml robots:=ada"],
)
def test_ros2_launch_reads_the_tf_of_a_namespaced_nav2(ros, sim_model, arguments):
    launch = ros.run(["ros2", "launch", PACKAGE, *arguments.split(), f"model:={sim_model}"])
    ros.wait_for(lambda: ros.node.count_subscribers("/ada/tf"), "a subscription to ada's TF")
    assert launch.interrupt() == 0


@needs_launch
def test_ros2_launch_records_the_topics_that_import_needs(ros, tmp_path, monkeypatch):
    command = [shutil.which("ros2"), "launch", PACKAGE, "record.launch.xml", "namespace:=ada"]
    listed = "/ada/camera_left/image_raw /ada/camera_left/image_raw/compressed"
    listed += " /ada/camera_raw/image_raw /bee/camera_left/image_raw"
    script = f'#!/bin/sh\nif [ "$1" = topic ]; then printf "%s\\n" {listed}; else echo "$@"; fi\n'
    (recorder := tmp_path / "ros2").write_text(script)
    recorder.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    launch = ros.run([*command, "camera_topics:=a:=/eye/color/image_raw/compressed, b:=rear/image"])
    assert launch.wait(90) == 0, launch.output

    pattern = re.search(r"bag record --output survey_bag --regex (\S+)", launch.output)[1]
    wanted = "/tf /ada/odom /ada/wifi/scan /ada/camera_left/image_raw/compressed /ada/rear/image"
    wanted += " /ada/rear/camera_info /eye/color/image_raw/compressed /eye/color/camera_info"
    wanted += " /ada/camera_raw/image_raw"
    unwanted = "/ada/camera_left/image_raw /bee/odom /eye/color/image_raw /ada/scan"
    assert [t for t in f"{wanted} {unwanted}".split() if re.match(pattern, t)] == wanted.split()
