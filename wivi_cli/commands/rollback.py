"""`wivi rollback`"""

from pathlib import Path
from typing import Annotated

from typer import Argument


def command(model: Annotated[Path, Argument(metavar="MODEL", help="The model folder.")]) -> None:
    """Restore the model from before the last update."""
    from wivi.surveyor.swap import roll_back

    roll_back(model)
    print("Restored the previous model. A running node takes it on a call to wivi/load_model.")
