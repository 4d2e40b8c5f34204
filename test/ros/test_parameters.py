import re
from dataclasses import dataclass, fields
from pathlib import Path

import pytest
from rclpy.parameter import Parameter
from ros_harness import running_ros

from wivi.errors import WiviError
from wivi_ros.localizer.settings import LocalizerSettings
from wivi_ros.node import NodeSettings, WiviNode
from wivi_ros.parameters import parameter, warn_of_ignored_files


@dataclass(frozen=True)
class Settings(NodeSettings):
    rate_hz: float = parameter(5.0, "A rate.", 0.1, 100, live=True)
    threads: int = parameter(1, "A count.", 1, 8)
    transport: str = parameter("auto", "A choice.", choices=("auto", "raw"))
    folder: str = parameter("", "A path.")
    cameras: tuple[str, ...] = parameter((), "Names.")


@pytest.fixture(scope="module")
def context():
    with running_ros() as ros:
        yield ros.context


@pytest.fixture
def node_with(context, tmp_path):
    nodes = []

    def make(lines, section="example"):
        path = tmp_path / "parameters.yaml"
        path.write_text(f"{section}:\n  ros__parameters:\n    {lines}\n")
        arguments = ["--ros-args", "--params-file", str(path)]
        nodes.append(WiviNode("example", Settings, context=context, cli_args=arguments))
        warn_of_ignored_files(nodes[-1], nodes[-1].overrides, arguments)
        return nodes[-1]

    yield make
    for node in nodes:
        node.destroy_node()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("rate_hz: 10", Settings(rate_hz=10.0)),
        ("rate_hz: '2.5'", Settings(rate_hz=2.5)),
        ("threads: 2.0", Settings(threads=2)),
        ("transport: ' RAW'", Settings(transport="raw")),
        ("autostart: 'False'", Settings(autostart=False)),
        ("folder: 2024", Settings(folder="2024")),
        ("cameras: front, back", Settings(cameras=("front", "back"))),
        ("cameras: [0, 1]", Settings(cameras=("0", "1"))),
        ("cameras: []", Settings()),
    ],
)
def test_values_are_read_as_people_write_them(node_with, line, expected):
    assert repr(node_with(line).settings) == repr(expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Rate_Hz: 3.0", "no parameter 'Rate_Hz'. Did you mean 'rate_hz'"),
        ("treads: 2", "Did you mean 'threads'"),
        ("rate_hz: 0,5", "'rate_hz' must be a number, not '0,5'"),
        ("rate_hz: .nan", "'rate_hz' must be from 0.1 to 100"),
        ("rate_hz: 500", "'rate_hz' must be from 0.1 to 100, not 500"),
        ("threads: 1.5", "'threads' must be a whole number"),
        ("autostart: maybe", "'autostart' must be true or false"),
        ("transport: theora", "one of 'auto', 'raw'"),
    ],
)
def test_a_wrong_name_or_value_is_named(node_with, line, message):
    with pytest.raises(WiviError, match=message):
        node_with(line)


def test_a_foreign_name_is_only_warned_of(node_with, capfd):
    assert node_with("wheel_radius: 0.1", section="/**").settings == Settings()
    assert "unknown parameter 'wheel_radius'" in capfd.readouterr().err


def test_a_file_for_another_node_is_warned_of(node_with, capfd):
    assert node_with("threads: 2", section="Example_node").settings == Settings()
    assert "its sections are for /Example_node" in capfd.readouterr().err


def test_only_live_parameters_change_while_the_node_runs(node_with):
    node = node_with("threads: 2")

    def accepts(**change):
        return node.set_parameters([Parameter(n, value=v) for n, v in change.items()])[0].successful

    assert [accepts(rate_hz=7), accepts(rate_hz=0), accepts(threads=3)] == [True, False, False]
    assert node.settings == Settings(rate_hz=7.0, threads=2)
    descriptor = node.describe_parameter("threads")
    assert (descriptor.description, descriptor.integer_range[0].to_value) == ("A count.", 8)


def test_the_manual_gives_every_parameter_of_the_localizers_and_its_default():
    page = (Path(__file__).parents[2] / "docs" / "ros.md").read_text()
    rows = dict(re.findall(r"^\| `(\w+)` \| `?(.*?)`? \|", page, re.MULTILINE))
    for setting in fields(LocalizerSettings):
        assert rows[setting.name] == (str(setting.default).lower().strip("()") or "empty")
