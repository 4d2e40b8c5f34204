"""`wivi csi`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    capture: Annotated[Path, Argument(metavar="CAPTURE", help="A CSI file of any known format.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE.png", help="Plot amplitude, phase and power to this file."),
    ] = None,
) -> None:
    """Show what a CSI capture holds."""
    import json

    from wivi.radio.capture import read_capture
    from wivi.radio.summary import describe, summarize

    found = read_capture(capture)
    if plot:
        from wivi.radio.plot import plot_capture

        plot_capture(found, plot)
    summary = summarize(found)
    print(json.dumps(summary, indent=1) if as_json else describe(summary))
