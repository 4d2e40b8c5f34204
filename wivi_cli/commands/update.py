"""`wivi update`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    database: Annotated[Path, Argument(metavar="SITE.db", help="The survey database.")],
    model: Annotated[Path, Argument(metavar="MODEL", help="The model folder, made if missing.")],
    method: Annotated[str | None, Option(help="By default, that of the model.")] = None,
    threads: Annotated[int | None, Option(min=1, help="By default, one a core.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print `swapped` and `message`.")] = False,
) -> None:
    """Train on new surveys; replace the model only if that is no worse."""
    import json

    from wivi.survey.database import SurveyDatabase
    from wivi.surveyor.update import update_model
    from wivi.train.settings import TrainSettings

    settings = TrainSettings(method, threads=threads or TrainSettings().threads)
    with SurveyDatabase.open(database) as site:
        update = update_model(site, model, settings)
    print(json.dumps(vars(update)) if as_json else update.message)
