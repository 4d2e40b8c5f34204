"""The health of the areas, in words."""

from wivi.survey.database import SurveyDatabase
from wivi.surveyor.health import AREA_M, AreaHealth, Health

_LISTED = 40


def health_lines(database: SurveyDatabase) -> list[str]:
    """A table of the areas, stale ones first; nothing until a surveyor has watched some fixes."""
    areas = Health(database).areas()
    if not any(area.fixes for area in areas):
        return []
    areas.sort(key=lambda area: (not area.stale, -(area.lost_share or 0), -(area.error_m or 0)))
    stale = sum(bool(area.stale) for area in areas)
    listed = max(stale, _LISTED)
    lines = [
        f"Areas of {AREA_M:g} x {AREA_M:g} m: {len(areas)}, of which {stale} are stale",
        _row("x", "y", "fixes", "error", "lost", "age", "stale"),
        *(
            _row(*(f"{m:.2f}" for m in area.xy), area.fixes, *figures(area), area.stale)
            for area in areas[:listed]
        ),
    ]
    return lines + [f"  and {len(areas) - listed} better ones"] * (len(areas) > listed)


def figures(area: AreaHealth) -> tuple[str, str, str]:
    """The error, the share of lost answers and the age."""
    return (
        "-" if area.error_m is None else f"{area.error_m:.2f} m",
        "-" if area.lost_share is None else f"{area.lost_share:.0%}",
        "-" if area.age_days is None else f"{area.age_days:.0f} d",
    )


def _row(*cells: object) -> str:
    return ("".join(f"{cell:>9}" for cell in cells[:-1]) + f"  {cells[-1]}").rstrip()
