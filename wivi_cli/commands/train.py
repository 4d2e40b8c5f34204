"""`wivi train`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Weights = Annotated[
    Path | None,
    Option(
        metavar="FOLDER",
        help="A folder with the image network's model.safetensors, for a computer with no "
        "internet. By default, the file is downloaded once.",
    ),
]


def command(
    database: Annotated[Path, Argument(metavar="SITE.db", help="The survey database.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model folder to write.")],
    method: Annotated[
        str | None,
        Option(
            help="The method: lrf-wivi, jvwl, lrf-wivi-paper or jvwl-paper. By default, the "
            "method that suits the survey's signals."
        ),
    ] = None,
    grid: Annotated[
        float | None,
        Option(
            min=0.01,
            help="Metres between reference points. By default, this is estimated from the survey.",
        ),
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, help="The number of threads. By default, one for each core.")
    ] = None,
    seed: Annotated[
        int, Option(min=0, help="Random seed. The same seed gives the same model.")
    ] = 0,
    epochs: Annotated[
        int | None, Option(min=1, help="The number of training epochs, for the -paper methods.")
    ] = None,
    freeze_backbone: Annotated[
        bool,
        Option(
            "--freeze-backbone",
            help="For the -paper methods: do not train the image network. "
            "This is quicker, but it is not the published method.",
        ),
    ] = False,
    weights: Weights = None,
) -> None:
    """Train a model on a survey database."""
    from wivi.survey.database import SurveyDatabase
    from wivi.train.settings import TrainSettings
    from wivi.train.training import train
    from wivi.train.update import training_labels

    threads = threads or TrainSettings().threads
    settings = TrainSettings(method, grid, threads, seed, epochs, freeze_backbone, weights)
    with SurveyDatabase.open(database) as site:
        train(site.survey(training_labels(site)), out, settings)
