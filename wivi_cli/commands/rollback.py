"""`wivi rollback`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="The model folder.")],
    undo: Annotated[
        bool, Option("--undo", help="Put back the model that the last rollback took out of use.")
    ] = False,
) -> None:
    """Restore the model from before the last update."""
    from wivi.train.update import roll_back, undo_rollback

    update = undo_rollback(model) if undo else roll_back(model)
    print(update.message)
    if update.swapped:
        print("To make a running node load it, call the service wivi/load_model.")
