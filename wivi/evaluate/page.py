"""What the reports share: one self-contained HTML page, in a folder that the user names."""

import base64
import io
import logging
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from wivi.errors import WiviError

log = logging.getLogger(__name__)

PAGE, ESTIMATES, TRUTHS = "report.html", "estimate.tum", "truth.tum"
_MARK, _HEAD_BYTES = b"<title>WiVi: ", 1000


def prepare_folder(folder: Path) -> None:
    """Makes the folder. A report replaces an older report, and no other program's files."""
    folder.mkdir(parents=True, exist_ok=True)
    page = folder / PAGE
    if page.is_file() and _MARK in page.read_bytes()[:_HEAD_BYTES]:
        return
    for name in (PAGE, ESTIMATES, TRUTHS):
        if (folder / name).exists():
            raise WiviError(
                f"{folder / name} is not part of a WiVi report, and a report would replace it. "
                "Name another folder."
            )


def write_page(folder: Path, template: str, **values: Any) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"jpeg": _jpeg_address, "png": _png_address}
    page = templates.get_template(template).render(**values)
    (folder / PAGE).write_text(page, encoding="utf-8", errors="replace")
    log.info("Wrote %s.", folder / PAGE)


def _jpeg_address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _png_address(figure: Figure) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
