"""The benchmark's results, and their Markdown and JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar


def _column(heading: str, style: str = "", **options: Any) -> Any:
    return field(metadata={"heading": heading, "style": style}, **options)


@dataclass(frozen=True)
class Row:
    table: ClassVar[str]

    def markdown(self) -> str:
        cells = ((getattr(self, column.name), column.metadata["style"]) for column in fields(self))
        return _line(["" if value is None else format(value, style) for value, style in cells])


@dataclass(frozen=True)
class AccuracyRow(Row):
    table = "accuracy"
    data: str = _column("Data")
    test: str = _column("Test")
    case: str = _column("Case")
    queries: int = _column("Queries", "d")
    mean_m: float = _column("Mean (m)", ".3f")
    median_m: float = _column("Median (m)", ".3f")
    max_m: float = _column("Worst (m)", ".2f")
    within_25_cm: float = _column("≤ 0.25 m", ".1%")
    within_50_cm: float = _column("≤ 0.5 m", ".1%")
    heading_deg: float | None = _column("Heading (°)", ".2f")
    right_floor: float | None = _column("Right floor", ".1%")
    ok: float = _column("`ok`", ".1%")
    ok_and_wrong: float = _column("Sure and wrong", ".1%")
    coverage_95: float | None = _column("In 95% ellipse", ".1%")
    fix_ms: float | None = _column("Fix (ms)", ".1f")
    cpu_ms: float | None = _column("CPU (ms)", ".1f")


@dataclass(frozen=True)
class ReliabilityRow(Row):
    table = "reliability"
    group: str = _column("Simulated queries")
    queries: int = _column("Number", "d")
    within_25_cm: float = _column("≤ 0.25 m", ".1%")
    ok: float = _column("`ok`", ".1%")
    ok_and_wrong_count: int = _column("Sure and wrong", "d")
    ok_and_wrong: float = _column("Their share", ".2%")


@dataclass(frozen=True)
class CalibrationRow(Row):
    table = "calibration"
    probability: str = _column("Probability of the best pose")
    answers: int = _column("Answers", "d")
    stated: float = _column("Mean stated", ".2%")
    right: float = _column("Right", ".2%")


@dataclass(frozen=True)
class FigureRow(Row):
    table = "figures"
    data: str = _column("Data")
    figure: str = _column("Figure")
    value: float | None = _column("Value", ".3g")


@dataclass(frozen=True)
class SpeedRow(Row):
    table = "speed"
    data: str = _column("Data")
    work: str = _column("Work")
    value: float = _column("Measured", ".4g")
    baseline: str = _column("Baseline", default="")
    baseline_value: float | None = _column("Baseline's", ".4g", default=None)
    ratio: float | None = _column("Measured / baseline", ".2f", init=False)

    def __post_init__(self) -> None:
        ratio = self.value / self.baseline_value if self.baseline_value else None
        object.__setattr__(self, "ratio", ratio)


def as_markdown(rows: Sequence[Row]) -> str:
    sections = []
    for name, table in _tables(rows).items():
        columns = [column.metadata for column in fields(table[0])]
        headings = _line([column["heading"] for column in columns])
        rule = _line(["--:" if column["style"] else "---" for column in columns])
        lines = [f"## {name.capitalize()}", "", headings, rule, *(row.markdown() for row in table)]
        sections.append("\n".join(lines))
    return "\n\n".join(sections)


def as_dict(rows: Sequence[Row]) -> dict[str, list[dict[str, Any]]]:
    return {name: [asdict(row) for row in table] for name, table in _tables(rows).items()}


def _tables(rows: Sequence[Row]) -> dict[str, list[Row]]:
    return {row.table: [one for one in rows if one.table == row.table] for row in rows}


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in cells) + " |"
