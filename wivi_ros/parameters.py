"""ROS parameters, declared from a dataclass of settings."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import Field, field, fields, replace
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import yaml
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from wivi.errors import WiviError

Value = TypeVar("Value")
Settings = TypeVar("Settings")

_DECLARED_BY_ROS = {"use_sim_time", "start_type_description_service"}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def parameter(
    default: Value,
    description: str,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    choices: Sequence[str] = (),
    live: bool = False,
) -> Value:
    """A field of a settings dataclass: a bool, an int, a float, a str or a tuple of str.

    Only one that is `live` can be set while the node runs.
    """
    metadata = {"description": description, "range": (low, high), "choices": choices, "live": live}
    return field(default=default, metadata=metadata)


def take_overrides(node: Node) -> dict[str, Any]:
    """The values that the user gave, from a node that has declared them automatically.

    That is the only way to see names which match no setting. They are undeclared again.
    """
    given = {name: node.get_parameter(name).value for name in node.get_parameters_by_prefix("")}
    for name in given.keys() - _DECLARED_BY_ROS:
        node.undeclare_parameter(name)
    return given


def declare_settings(
    node: Node, settings_type: type[Settings], given: Mapping[str, Any]
) -> Settings:
    """Declares a parameter for each field, and returns the settings with the given values."""
    declared = {setting.name: setting for setting in fields(settings_type)}  # type: ignore[arg-type]
    for name in given:
        if name not in declared and not node.has_parameter(name):
            _report_unknown(node, name, [*declared, "use_sim_time"])

    values = {}
    for name, setting in declared.items():
        value = _checked(setting, given.get(name))
        shown = list(value) if isinstance(value, tuple) else value
        node.declare_parameter(name, shown, _descriptor(setting), ignore_override=True)
        values[name] = value
    return settings_type(**values)


def changed_settings(settings: Any, parameters: Sequence[Parameter]) -> Any:
    declared = {setting.name: setting for setting in fields(settings)}
    ours = (each for each in parameters if each.name in declared)
    return replace(settings, **{one.name: _checked(declared[one.name], one.value) for one in ours})


def warn_of_ignored_files(
    node: Node, overrides: Mapping[str, Any], arguments: Sequence[str]
) -> None:
    """ROS says nothing when a parameter file has no section with the node's name and namespace."""
    for option, path in pairwise(arguments):
        if option != "--params-file":
            continue
        sections = dict(_sections(yaml.load(Path(path).read_bytes(), yaml.BaseLoader)))
        given = {name.split(".")[0] for name in overrides}
        if sections and not any(names <= given for names in sections.values()):
            node.get_logger().warning(
                f"Nothing in {path} applies to {node.get_fully_qualified_name()}: its sections are "
                f"for {', '.join(sections)}. A section '/**/{node.get_name()}' fits any namespace."
            )


def _sections(tree: Any, node_name: str = "") -> Iterator[tuple[str, set[str]]]:
    """Each node's name in a parameter file, with the names of its parameters."""
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters":
            yield node_name, {name.split(".")[0] for name in branch if branch[name] != []}
        else:
            yield from _sections(branch, f"{node_name}/{key.strip('/')}")


def _report_unknown(node: Node, name: str, known: list[str]) -> None:
    if name.startswith("qos_overrides."):
        return
    if alike := get_close_matches(name.strip().lower(), known, n=1, cutoff=0.75):
        raise WiviError(f"There is no parameter '{name}'. Did you mean '{alike[0]}'?")
    # A file's `/**` section reaches every node, so a foreign name need not be a mistake.
    node.get_logger().warning(
        f"Ignoring the unknown parameter '{name}'. The parameters are {', '.join(known)}."
    )


def _checked(setting: Field, given: Any) -> Any:
    kind = type(setting.default)
    if given is None:
        return setting.default
    if kind is tuple:
        items = re.split(r"[,\s]+", given) if isinstance(given, str) else given
        items = items if isinstance(items, Sequence) else [items]
        return tuple(filter(None, (str(item).strip() for item in items)))

    value = _converted(given, kind)
    (low, high), choices = setting.metadata["range"], setting.metadata.get("choices", ())
    if value is None:
        wanted = _KINDS[kind]
    elif choices and (value := value.lower()) not in choices:
        wanted = "one of " + ", ".join(map(repr, choices))
    elif kind in (int, float) and not low <= value <= high:
        wanted = f"from {low:g} to {high:g}"
    else:
        return value
    raise WiviError(f"The parameter '{setting.name}' must be {wanted}, not {given!r}.")


def _converted(given: Any, kind: type) -> Any:
    """`given` as a `kind`, or None where that would change its meaning."""
    if not isinstance(given, bool | int | float | str):
        return None
    text = str(given).strip()
    if kind is bool:
        return {"true": True, "1": True, "false": False, "0": False}.get(text.lower())
    if kind is str:
        return text if isinstance(given, str) or type(given) is int else None
    try:
        number = float(text)
    except ValueError:
        return None
    return kind(number) if kind is float or number.is_integer() else None


def _descriptor(setting: Field) -> ParameterDescriptor:
    (low, high), choices = setting.metadata["range"], setting.metadata.get("choices", ())
    descriptor = ParameterDescriptor(
        description=setting.metadata["description"],
        additional_constraints=" | ".join(choices),
        read_only=not setting.metadata.get("live"),
        dynamic_typing=bool(setting.metadata.get("live")),
    )
    if type(setting.default) is float:
        ends = {"from_value": float(max(low, -1e308)), "to_value": float(min(high, 1e308))}
        descriptor.floating_point_range = [FloatingPointRange(**ends)]
    elif type(setting.default) is int:
        ends = {"from_value": int(max(low, -(2**63))), "to_value": int(min(high, 2**63 - 1))}
        descriptor.integer_range = [IntegerRange(**ends, step=1)]
    return descriptor
