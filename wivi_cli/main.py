"""Gathers the commands, and turns faults in the input into one line on standard error."""

import logging
import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from wivi_cli import commands

app = typer.Typer(
    help="Indoor localization from WiFi and cameras: import a survey, train, locate.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in iter_modules(commands.__path__):
    app.command(module.name.rstrip("_"))(
        import_module(f".{module.name}", commands.__name__).command
    )


def main() -> None:
    log = logging.getLogger("wivi")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="wivi")
    except Exception as error:
        from wivi.errors import WiviError

        if not isinstance(error, WiviError | OSError):
            raise
        sys.exit(f"Error: {error}")
