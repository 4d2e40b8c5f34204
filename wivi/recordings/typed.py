"""Numbers, paths and YAML as people type them."""

import math
from datetime import timezone
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml
from dateutil.parser import isoparse

from wivi.errors import WiviError

MAX_YAML_BYTES = 1 << 20


def read_text(path: Path, max_bytes: int) -> str:
    if not path.is_file():
        raise WiviError(f"There is no file {path}.")
    if (size := path.stat().st_size) > max_bytes:
        raise WiviError(
            f"{path} has {size:,} bytes, and the limit for this kind of file is {max_bytes:,}."
        )
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise WiviError(
            f"{path} is not UTF-8 text (see byte {error.start}). Save it again as UTF-8."
        ) from error


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a file. Scalars stay text: YAML 1.1 misreads `1e-3` and `010`."""
    try:
        document = yaml.load(read_text(path, MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('"<unicode string>", ', "").split())
        raise WiviError(f"{path} is not valid YAML: {cause}") from error
    return mapping(document, str(path))


def mapping(value: object, where: str) -> dict[str, Any]:
    """A YAML mapping, with its keys in lower case."""
    if not isinstance(value, dict):
        raise WiviError(f"{where} should hold `key: value` lines.")
    return {key.strip().lower(): item for key, item in value.items()}


def number(value: object, where: str) -> float:
    """A finite number, with a decimal point or a decimal comma."""
    if value is None:
        raise WiviError(f"{where} is missing.")
    if not isinstance(value, str):
        raise WiviError(f"{where} should be one number.")
    try:
        result = float(value.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        raise WiviError(f"{where} is {value[:40]!r}, which is not a plain number such as -1.25.")
    return result


def numbers(value: object, where: str, *counts: int) -> tuple[Any, ...]:
    """A YAML list of numbers, of one of the given lengths."""
    if not isinstance(value, list) or len(value) not in counts:
        lengths = " or ".join(map(str, counts))
        raise WiviError(f"{where} should be a list of {lengths} numbers with decimal points.")
    return tuple(number(item, where) for item in value)


def date(text: str, where: str) -> float:
    """Unix time from ISO 8601. Without a zone, it is taken for UTC."""
    try:
        moment = isoparse(text.strip().removesuffix(" UTC"))
    except (ValueError, OverflowError) as error:
        raise WiviError(
            f"{where} is {text[:40]!r}, which is not an ISO 8601 date such as 2027-01-31 or "
            "2027-01-31T14:05:00.250Z."
        ) from error
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


def radians(
    angle: float, where: str, advice: str = "Give angles in radians: multiply by 0.0174533."
) -> float:
    if abs(angle) > math.tau + 0.02:
        raise WiviError(
            f"{where} is {angle:g}, more than a full turn, so it seems to be in degrees. {advice}"
        )
    return angle


def find_file(folder: Path, name: str, where: str) -> Path:
    """The file that `name` means, even if it was typed on Windows, where case does not matter."""
    written = PureWindowsPath(name)
    try:
        if (path := folder / name).is_file() or (path := folder / written.as_posix()).is_file():
            return path
        # A path from another computer's drive is found by its end, below the folder.
        for start in range(1, len(written.parts)) if written.drive else [0]:
            if found := _any_case(folder, written.parts[start:]):
                return found
    except OSError as error:
        raise WiviError(f"{where} names {name[:200]!r}: {error.strerror}.") from error
    absent = "does not exist" if Path(name).is_absolute() else f"is not in {folder.resolve()}"
    raise WiviError(f"{where} names the file {name!r}, which {absent}.")


def _any_case(path: Path, parts: tuple[str, ...]) -> Path | None:
    for part in parts:
        if not (path / part).exists() and path.is_dir():
            part = _names(path, path.stat().st_mtime_ns).get(part.lower(), part)
        path /= part
    return path if path.is_file() else None


@lru_cache(maxsize=32)
def _names(folder: Path, changed_ns: int) -> dict[str, str]:
    """Listed once for each state of the folder, not once for each row of a table."""
    return {child.name.lower(): child.name for child in folder.iterdir()}
