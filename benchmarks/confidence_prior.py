"""Fits the prior of the confidence model on generated buildings, and writes it into the package."""

import json
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from itertools import islice
from pathlib import Path

from wivi.geometry.pose import Pose
from wivi.locate.confidence import MEASUREMENTS, ConfidenceModel, prior_model
from wivi.locate.pipeline import StagedLocalizer
from wivi.model.folder import Model
from wivi.sim.scenarios import scenario
from wivi.train.confidence import Example, fit_confidence
from wivi.train.training import train

_STIFFNESS, _MISSED_ODDS = 0.5, 0.15
_START = (-14, 4, 1, 6, 1, 0.5, -1, 0.5, 2, 0, 1, -0.3, -0.3, -0.3, -1, -3, -0.5, -1, -1, -1, -2)
"""Rough weights, in the order of MEASUREMENTS. They hold those that the examples leave open."""
_FOREIGN_QUERIES = 16
"""From the next building."""
_NOWHERE = Pose(-1e4)


def fit_prior(buildings: int, work: Path) -> dict[str, float]:
    examples = [example for seed in range(buildings) for example in _examples(seed, work)]
    start = ConfidenceModel.from_dict(dict(zip(MEASUREMENTS, _START, strict=True)))
    weights = fit_confidence(examples, start, _STIFFNESS, _MISSED_ODDS).to_dict()
    path = Path(str(files("wivi.locate") / "confidence_prior.json"))
    path.write_text(json.dumps(weights, indent=1) + "\n")
    return weights


def _examples(seed: int, work: Path) -> Iterator[Example]:
    made = scenario(seed)
    train(made.survey, work / str(seed))
    localizer = StagedLocalizer(Model(work / str(seed)))
    if not localizer.landmarks:
        return
    localizer.landmarks = replace(localizer.landmarks, confidence=prior_model())
    for observation, _, _ in islice(scenario(seed + 1).queries, 0, _FOREIGN_QUERIES * 3, 3):
        localizer.answer(query := localizer.query(observation), (), search=False)
        yield from filter(None, [Example.of(query.search, _NOWHERE)])
    for index, (observation, truth, tags) in enumerate(made.queries):
        # Neighbouring queries of a drive are much alike, so every other one is enough.
        if truth is None or tags.exact_copy or (tags.drive is not None and index % 2):
            continue
        query, known = localizer.query(observation), truth.floor in localizer.layout.names
        localizer.answer(query, (), search=False)
        pose = localizer.layout.to_building(truth) if known else _NOWHERE
        yield from filter(None, [Example.of(query.search, pose)])
