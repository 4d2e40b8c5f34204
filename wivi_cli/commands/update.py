"""`wivi update`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wivi_cli.commands.train import Weights


def command(
    database: Annotated[Path, Argument(metavar="SITE.db", help="The survey database.")],
    model: Annotated[Path, Argument(metavar="MODEL", help="The model folder, made if missing.")],
    method: Annotated[
        str | None, Option(help="The method to train. By default, the model's.")
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, help="Threads to use. By default, one a core.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON: `swapped` and `message`.")] = False,
    weights: Weights = None,
) -> None:
    """Train on new surveys, and replace the model if they and the new model pass its tests."""
    import json

    from wivi.survey.database import SurveyDatabase
    from wivi.train.settings import TrainSettings
    from wivi.train.update import update_model

    settings = TrainSettings(method, threads=threads or TrainSettings().threads, weights=weights)
    with SurveyDatabase.open(database) as site:
        update = update_model(site, model, settings)
    print(json.dumps(vars(update)) if as_json else update.message)
