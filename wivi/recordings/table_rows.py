"""The text of a survey table, turned into checked rows."""

import csv
import io
import logging
import math
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from statistics import median

from wivi.errors import WiviError
from wivi.geometry.pose import Pose
from wivi.recordings.typed import number, radians, read_text
from wivi.recordings.units import FACTORS, check_unit, quantity, split_title, unit_in_cell

log = logging.getLogger(__name__)

MAX_TABLE_BYTES = 100 << 20
MAX_COORDINATE_M = 1e7
WEAKEST_DBM = -120

_MAX_TITLE_LINES = 30
_SPREADSHEET_DAYS = (36_000, 73_000)
_SIGNAL = re.compile(r"csi|(image|rssi):.+")
_EMPTY = {"", "-", "nan", "na", "n/a", "#n/a", "null", "none"}
# Programs write the floor 2 as 2.0 when its column has empty cells.
_WHOLE_NUMBER = re.compile(r"^(-?\d+)[.,]0+$")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    time_s: float | None
    pose: Pose | None
    odometry: Pose | None
    rssi_dbm: dict[str, float]
    images: dict[str, str]
    """From camera to file name, as typed."""
    csi: str


def read_rows(path: Path, floor: str = "") -> list[Row]:
    """The rows below the header. A cell that cannot be understood is an error."""
    text = read_text(path, MAX_TABLE_BYTES)
    # Under a wrong delimiter, a header of thousands of access points is one cell.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TABLE_BYTES))
    try:
        delimiter, header_line, titles = _find_header(path, text)
        columns, units = (list(part) for part in zip(*map(split_title, titles), strict=True))
        _check_columns(path, columns)
        units, rows = _checked_units(columns, units, f"{path}, line {header_line}"), []
        for line, cells in _records(text, delimiter):
            where = f"{path}, line {line}"
            if line <= header_line or _is_remark(cells, columns):
                continue
            if any(cells) and all(unit_in_cell(cell) is not None for cell in cells):
                given = zip_longest(map(unit_in_cell, cells), units)
                units = _checked_units(columns, [new or old or "" for new, old in given], where)
            elif _column(cells[0]) == columns[0] and list(map(_column, cells)) == columns:
                # Where tables were joined, the header comes again.
                units = _checked_units(columns, [split_title(cell)[1] for cell in cells], where)
            else:
                rows.append(_row(line, cells, columns, units, where, delimiter))
    except csv.Error as error:
        raise WiviError(f"{path} is not a readable CSV table: {error}.") from error
    if not rows:
        raise WiviError(f"{path} has no usable row: there is nothing below its header.")
    _check_series(path, rows)
    return _with_floors(path, rows, floor)


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)


def _column(title: str) -> str:
    return split_title(title)[0]


def _is_known(column: str) -> bool:
    return column in (*FACTORS, "floor") or bool(_SIGNAL.fullmatch(column))


def _is_remark(cells: list[str], columns: list[str]) -> bool:
    """An empty row or a comment."""
    if not any(cells):
        # Where there are only signals, a row of empty cells is a query that sensed nothing.
        return not (len(cells) == len(columns) and all(map(_SIGNAL.fullmatch, columns)))
    if cells[0].startswith("#") and (cells[0].startswith("# ") or not any(cells[1:])):
        return _is_known(columns[0])
    return False


def _checked_units(columns: list[str], units: list[str], where: str) -> list[str]:
    for column, unit in zip(columns, units, strict=False):
        check_unit(column, unit, where)
    return units


def _find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The delimiter, line and titles of the header: the line that names the most known columns."""
    candidates = [
        (delimiter, line, [cell.lstrip("# ") for cell in cells])
        for delimiter in ",;\t|"
        for line, cells in islice(_records(text, delimiter), _MAX_TITLE_LINES)
    ]
    best = max(
        candidates,
        key=lambda found: sum(_is_known(_column(title)) for title in found[2]),
        default=None,
    )
    if best is None or not any(_SIGNAL.fullmatch(_column(title)) for title in best[2]):
        raise WiviError(
            f"{path} has no header with a signal in it. A survey table names its columns, "
            "such as: x,y,yaw,image:front,csi,rssi:aa:bb:cc:dd:ee:ff"
        )
    return best


def _check_columns(path: Path, columns: list[str]) -> None:
    seen = set()
    for column in filter(_is_known, columns):
        if column in seen:
            raise WiviError(f"{path} has the column '{column}' twice.")
        seen.add(column)
    for group in ({"x", "y"}, {"odom_x", "odom_y", "odom_yaw"}):
        if group & seen and group - seen:
            has, lacks = (", ".join(sorted(names)) for names in (group & seen, group - seen))
            raise WiviError(f"{path} has the column {has}, but not {lacks}.")
    ignored = [column for column in columns if column and not _is_known(column)]
    for column in ignored:
        if "yaw" not in seen and re.match(r"(yaw|heading|theta).*(deg|°)", column):
            raise WiviError(
                f"{path} has '{column}' in degrees. If that is the angle from the map's x axis, "
                "anticlockwise, name the column `yaw (deg)`."
            )
    if ignored:
        log.warning("%s: ignoring the columns %s.", path, ", ".join(map(repr, ignored[:10])))


def _row(
    line: int, cells: list[str], columns: list[str], units: list[str], where: str, delimiter: str
) -> Row:
    if any(cells[len(columns) :]):
        raise WiviError(
            f"{where} has {len(cells)} cells, but the header has {len(columns)}. With decimal "
            "commas, separate the cells with semicolons."
        )
    values, rssi_dbm, images, csi, floor = {}, {}, {}, "", ""
    for column, unit, cell in zip(columns, units, cells, strict=False):
        if not cell or cell.lower() in _EMPTY:
            continue
        kind, _, name = column.partition(":")
        if column == "csi":
            csi = cell
        elif column == "floor":
            floor = _WHOLE_NUMBER.sub(r"\1", cell)
        elif kind == "image" and name:
            images[name] = cell
        elif kind == "rssi" and name:
            if (dbm := _rssi(cell, f"{where}: {column}")) is not None:
                rssi_dbm[sys.intern(name)] = dbm
        elif column in FACTORS:
            if delimiter == "," and _THOUSANDS.fullmatch(cell):
                raise WiviError(
                    f"{where}: {column} is '{cell}', which is ambiguous. Use a decimal point."
                )
            values[column] = quantity(cell, column, unit, f"{where}: {column}")
            if abs(values[column]) > (1e11 if column == "time" else MAX_COORDINATE_M):
                raise WiviError(
                    f"{where}: {column} is {cell}, which is too large for seconds or metres. "
                    "Name its unit in the header, as in `time (ms)` or `x (mm)`."
                )
    pose = odometry = None
    if "x" in values and "y" in values:
        yaw = radians(values.get("yaw", math.nan), f"{where}: yaw", _name_degrees("yaw"))
        pose = Pose(values["x"], values["y"], yaw, values.get("z", 0.0), floor)
    if values.keys() >= {"odom_x", "odom_y", "odom_yaw"}:
        odometry = Pose(values["odom_x"], values["odom_y"], values["odom_yaw"])
    return Row(line, values.get("time"), pose, odometry, rssi_dbm, images, csi)


def _rssi(cell: str, where: str) -> float | None:
    """None for the numbers that stand for an access point that was not heard."""
    dbm = number(cell.lower().removesuffix("dbm"), where)
    if dbm in (0, 100) or dbm < WEAKEST_DBM:
        return None
    if dbm > 0:
        raise WiviError(f"{where} is {cell}. Give dBm, which are negative, not a percentage.")
    return dbm


def _with_floors(path: Path, rows: list[Row], floor: str) -> list[Row]:
    """Either every pose has a floor, from its row or else `floor`, or none has."""
    lines = {row.pose.floor: row.line for row in reversed(rows) if row.pose}
    if floor and (others := sorted(lines.keys() - {"", floor})):
        raise WiviError(
            f"{path}, line {lines[others[0]]} is on floor '{others[0]}', but --floor says "
            f"'{floor}'. A table with a column `floor` needs no --floor."
        )
    if not floor and "" in lines and len(lines) > 1:
        raise WiviError(f"{path}, line {lines['']} has no floor, though other rows have.")
    if not floor:
        return rows
    return [replace(row, pose=row.pose and replace(row.pose, floor=floor)) for row in rows]


def _check_series(path: Path, rows: list[Row]) -> None:
    untimed = [
        row for row in rows if row.time_s is None and (row.rssi_dbm or row.images or row.csi)
    ]
    if untimed and any(row.time_s is not None for row in rows):
        raise WiviError(f"{path}, line {untimed[0].line} has no time, though other rows have.")
    times_s = sorted({row.time_s for row in rows if row.time_s is not None})
    # A spreadsheet counts days from 1900, and rows that are a second apart then differ by 0.00001.
    if (
        len(times_s) > 1
        and _SPREADSHEET_DAYS[0] < times_s[0] <= times_s[-1] < _SPREADSHEET_DAYS[1]
        and median(b - a for a, b in pairwise(times_s)) < 0.002
    ):
        raise WiviError(
            f"{path}: time is {times_s[0]:.5f}, which seems to be a spreadsheet's count of days. "
            "Format the column as a date, such as 2027-01-31 14:05:00.250, and save it again."
        )
    # Odometry may count its turns past 2 pi, but not by more than a full turn in one row.
    headings = [(row.line, row.odometry.yaw_rad) for row in rows if row.odometry]
    for (_, before), (line, after) in pairwise(headings):
        radians(
            after - before,
            f"{path}, line {line}: the change in odom_yaw",
            _name_degrees("odom_yaw"),
        )


def _name_degrees(column: str) -> str:
    return f"If so, name the column `{column} (deg)`."
