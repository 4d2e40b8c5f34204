"""`wivi benchmark`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

GROUPS = {
    "errors": {
        "accuracy": "wivi.benchmark.accuracy:as_recorded",
        "signals": "wivi.benchmark.accuracy:missing_signals",
        "conditions": "wivi.benchmark.accuracy:hard_conditions",
        "one-camera": "wivi.benchmark.accuracy:one_camera",
        "rigs": "wivi.benchmark.accuracy:other_rigs",
        "no-rig": "wivi.benchmark.accuracy:no_rig",
        "noisy-labels": "wivi.benchmark.accuracy:noisy_labels",
        "foreign": "wivi.benchmark.accuracy:foreign_images",
        "tracking": "wivi.benchmark.tracking:along_drives",
        "turning": "wivi.benchmark.tracking:turning",
    },
    "speed": {
        "fix": "wivi.benchmark.speed:fixes",
        "training": "wivi.benchmark.speed:training",
        "scale": "wivi.benchmark.speed:scaling",
    },
    "confidence": {
        "reliability": "wivi.benchmark.reliability:over_scenarios",
    },
    "refresh": {
        "redecoration": "wivi.benchmark.redecoration:after_redecoration",
    },
}
PARTS = {name: function for group in GROUPS.values() for name, function in group.items()}
_CHOICES = "; ".join(f"{name} ({', '.join(parts)})" for name, parts in GROUPS.items())


def command(
    folder: Annotated[
        Path | None,
        Argument(
            metavar="[FOLDER]",
            help="A folder of data sets. Each is a survey*.csv with a test*.csv beside it. By "
            "default, the simulator is used.",
        ),
    ] = None,
    part: Annotated[
        list[str] | None,
        Option(
            help="A part or a group to run. The option can be repeated. By default, errors and "
            f"speed. The groups and their parts are: {_CHOICES}."
        ),
    ] = None,
    data: Annotated[
        list[str] | None,
        Option(
            help="Use only the data sets whose names contain this text. The option can be repeated."
        ),
    ] = None,
    method: Annotated[str | None, Option(help="The method to train, as for `wivi train`.")] = None,
    queries: Annotated[
        int | None,
        Option(
            min=1,
            help="Use only this many queries of each test. For the part reliability, the number "
            "of queries in all, which is 10,000 by default.",
        ),
    ] = None,
    rooms: Annotated[int, Option(help="Rooms in the simulated building: 1 or an even number.")] = 6,
    seed: Annotated[
        int,
        Option(min=0, help="The seed of the first building that the part reliability generates."),
    ] = 1000,
    report: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            file_okay=False,
            help="Write the reliability diagram into this folder.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON rather than Markdown.")] = False,
) -> None:
    """Measure accuracy and speed. It uses the simulator or your own survey tables."""
    import json
    import logging
    from pkgutil import resolve_name
    from tempfile import TemporaryDirectory

    from threadpoolctl import threadpool_limits

    from wivi.benchmark.bench import Bench
    from wivi.benchmark.rows import as_dict, as_markdown
    from wivi.errors import WiviError
    from wivi.methods import find_method
    from wivi.train.settings import TrainSettings

    log = logging.getLogger("wivi")
    names = [name for word in part or ("errors", "speed") for name in GROUPS.get(word, [word])]
    if folder and "rigs" in names and "rigs" not in (part or ()):
        names.remove("rigs")  # Its three simulated models say nothing about the folder.
    if unknown := [name for name in names if name not in PARTS]:
        raise WiviError(f"There is no part '{unknown[0]}'. There are {_CHOICES}.")
    if method:
        find_method(method)

    parts = [resolve_name(PARTS[name]) for name in dict.fromkeys(names)]
    if report:  # A folder that cannot be made should fail before the long part.
        report.mkdir(parents=True, exist_ok=True)
    rows = []
    try:
        with TemporaryDirectory(prefix="wivi-") as work, threadpool_limits(1):
            only, settings = tuple(data or ()), TrainSettings(method)
            bench = Bench(Path(work), folder, only, settings, rooms, queries, seed, report)
            for row in (row for measure in parts for row in measure(bench)):
                log.info(row.markdown())
                rows.append(row)
    finally:  # A late failure, or Ctrl-C, does not lose what was measured.
        if rows:
            print(json.dumps(as_dict(rows), indent=1) if as_json else as_markdown(rows))
    if not rows:
        raise WiviError(f"There was nothing for {', '.join(names)} to measure on these data.")
