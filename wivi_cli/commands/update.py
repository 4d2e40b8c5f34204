"""`wivi update`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wivi_cli.commands.train import Weights


def command(
    database: Annotated[Path, Argument(metavar="SITE.db", help="The survey database.")],
    model: Annotated[
        Path, Argument(metavar="MODEL", help="The model folder. It is created if it is missing.")
    ],
    method: Annotated[
        str | None, Option(help="The method to train. By default, the model keeps its method.")
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, help="The number of threads. By default, one for each core.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON: `swapped` and `message`.")] = False,
    weights: Weights = None,
) -> None:
    """Update a model with new surveys. The surveys and the new model must pass tests first."""
    import json

    from wivi.survey.database import SurveyDatabase
    from wivi.train.settings import TrainSettings
    from wivi.train.update import update_model

    settings = TrainSettings(method, threads=threads or TrainSettings().threads, weights=weights)
    with SurveyDatabase.open(database) as site:
        update = update_model(site, model, settings)
    print(json.dumps(vars(update)) if as_json else update.message)
