"""`wivi info`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    path: Annotated[Path, Argument(metavar="SITE.db|MODEL", help="A survey database or a model.")],
    report: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            file_okay=False,
            help="For a model: write report.html into this folder. It shows on each floor's map "
            "where the model is accurate, ambiguous or unsurveyed.",
        ),
    ] = None,
    rig: Annotated[
        bool,
        Option(
            "--rig",
            help="For a model: print only the calibration that training found, as a rig.yaml.",
        ),
    ] = False,
) -> None:
    """Say what a survey database or a model holds."""
    from wivi import WiviError
    from wivi.model.manifest import Manifest
    from wivi.recordings.recording import BAG_SUFFIXES
    from wivi.recordings.rig import rig_yaml
    from wivi.summary import database_lines, model_lines
    from wivi.survey.database import SurveyDatabase

    if path.name.endswith(BAG_SUFFIXES) or (path / "metadata.yaml").exists():
        raise WiviError(f"{path} is a bag. `wivi doctor {path}` says what it holds.")
    if not path.exists():
        raise WiviError(f"There is no survey database or model at {path}.")
    if (report or rig) and not path.is_dir():
        option = "--rig" if rig else "--report"
        raise WiviError(f"{option} needs a model folder, and {path} is a file.")
    if rig:
        if not (cameras := Manifest.read(path).corrected_cameras):
            raise WiviError(f"The model {path} has no calibrated camera.")
        print(rig_yaml(cameras), end="")
    elif path.is_dir():
        print(*model_lines(path), sep="\n")
        if report:
            from wivi.evaluate.coverage import write_coverage_report
            from wivi.methods import load_model

            write_coverage_report(report, load_model(path))
    else:
        with SurveyDatabase.open(path) as database:
            print(*database_lines(database), sep="\n")
