"""Updating a model from its database, and rolling an update back.

Each step on disk is atomic, so a kill at any moment leaves a model that loads.
"""

import hashlib
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from wivi.errors import WiviError
from wivi.methods import load_model
from wivi.model.manifest import FILE_NAME, Manifest
from wivi.model.storage import (
    UPDATE_LOCK,
    check_destination,
    check_model,
    copy_model,
    exclusive_lock,
    remove_model,
)
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import RESTORED, Label, State
from wivi.train.settings import TrainSettings
from wivi.train.training import check_requirements, train
from wivi.train.update_gate import Gate, contradiction, recognises

log = logging.getLogger(__name__)

# Folders inside a model's folder.
CANDIDATE = ".wivi-candidate"
PREVIOUS = "previous"
ROLLED_BACK = "rolled_back"

_REPLACED_NOTE = "replaced samples"
_RETIRED_NOTE = "retired samples of earlier models"


@dataclass(frozen=True)
class Update:
    swapped: bool
    """Whether the folder now holds another model."""
    message: str


def update_model(database: SurveyDatabase, folder: Path, settings: TrainSettings) -> Update:
    """Trains the first model, or a new one that takes the place of the old if it passes the gate.

    The new model has the old one's method and grid, unless `settings` name others.
    """
    check_destination(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with _sole_updater(folder):
        if (folder / FILE_NAME).is_file():
            update = _update(database, folder, settings)
        else:
            survey = database.survey(training_labels(database))
            train(survey, folder, settings)
            update = Update(True, f"Trained a first model on {len(survey.samples)} samples.")
        if retired := _retire_replaced(database, folder):
            return replace(update, message=f"{update.message} Retired {retired} older samples.")
    return update


def check_update(
    database: SurveyDatabase, folder: Path, settings: TrainSettings, has_images: bool
) -> None:
    """Raises the errors that `update_model` would raise whatever a new survey holds."""
    check_destination(folder)
    if (folder / FILE_NAME).is_file():
        check_destination(folder / PREVIOUS)
        check_model(folder)
        _known_visit_ids(database, folder)
        settings = _inherited(settings, folder)
    check_requirements(settings, has_images)


def note_replacements(database: SurveyDatabase, new_by_old: Mapping[int, int]) -> None:
    """Notes, by their ids, which new sample replaces each old one.

    The old samples stay in use until an update has put the new ones into the model.
    """
    with database.transaction():
        pairs = dict(database.note(_REPLACED_NOTE) or ()) | dict(new_by_old)
        database.set_note(_REPLACED_NOTE, list(pairs.items()))


def training_labels(database: SurveyDatabase) -> list[Label]:
    """The samples in use, without those that a newer sample in use replaces."""
    labels = database.labels(State.ACTIVE)
    ids = {label.id for label in labels}
    replaced = {old for old, new in database.note(_REPLACED_NOTE) or () if new in ids}
    return [label for label in labels if label.id not in replaced]


def retired_in_use(database: SurveyDatabase) -> dict[int, Path]:
    """For the id of each retired sample whose model a rollback has restored, the model's folder."""
    retired = {label.id for label in database.labels(State.RETIRED)}
    folders: dict[int, Path] = {}
    for note in database.note(_RETIRED_NOTE) or ():
        for path in note["folders"]:
            folder = database.path.resolve().parent / path
            if _manifest_checksum(folder) == note["checksum"]:
                folders |= dict.fromkeys(retired.intersection(note["ids"]), folder.resolve())
    return folders


def roll_back(folder: Path) -> Update:
    """Restores the model from before the last update, and keeps the one in use for an undo."""
    previous = folder / PREVIOUS
    if not (previous / FILE_NAME).is_file():
        raise WiviError(f"{folder} holds no previous model: no update has replaced one.")
    with _sole_updater(folder):
        check_model(previous)
        if _is_whole(folder):  # A damaged model is replaced, but not kept.
            if (folder / FILE_NAME).read_bytes() == (previous / FILE_NAME).read_bytes():
                return Update(False, "Nothing was changed: the previous model is already in use.")
            copy_model(folder, folder / ROLLED_BACK)
        copy_model(previous, folder)
    return Update(True, "Restored the previous model.")


def undo_rollback(folder: Path) -> Update:
    """Puts back the model that the last rollback took out of use."""
    if not (folder / ROLLED_BACK / FILE_NAME).is_file():
        raise WiviError(f"There is no rollback to undo in {folder}.")
    with _sole_updater(folder):
        _swap_in(folder / ROLLED_BACK, folder)
    return Update(True, "Restored the model that was rolled back.")


def _update(database: SurveyDatabase, folder: Path, settings: TrainSettings) -> Update:
    check_destination(folder / PREVIOUS)
    known_ids = _known_visit_ids(database, folder)
    up_to_date = Update(False, "The model is up to date: it was trained on the samples in use.")
    old = load_model(folder, settings.threads)
    if database.survey(training_labels(database)).fingerprint == old.manifest.fingerprint:
        return up_to_date

    active = database.labels(State.ACTIVE)
    if not recognises(old, database, [one for one in active if one.visit_id in known_ids]):
        raise _other_database(
            database, folder, "it does not place the older samples at their labels"
        )
    refusals = []
    for visit_id in sorted({label.visit_id for label in active} - known_ids):
        # The user has vouched for the samples that `wivi restore --aside` put back.
        labels = [one for one in active if one.visit_id == visit_id and one.reason != RESTORED]
        if reason := contradiction(old, database, labels):
            refusals.append(_set_aside(database, labels, reason))

    labels = training_labels(database)
    whole = database.survey(labels)
    is_current = whole.fingerprint == old.manifest.fingerprint
    if not old.manifest.fingerprint:  # Format 1 records only how many samples it was trained on.
        is_current = len(labels) == old.manifest.samples
        is_current &= all(label.visit_id in known_ids for label in labels)
    if is_current:
        return (
            Update(False, " ".join(["Kept the old model.", *refusals])) if refusals else up_to_date
        )

    gate = Gate(old, database, labels, known_ids)
    del old
    # The held-out samples count as seen. They are trained on in the next update.
    survey = replace(
        database.survey(gate.training), identities=whole.identities, fingerprint=whole.fingerprint
    )
    log.info("Training a new model on %d samples.", len(gate.training))
    try:
        train(survey, folder / CANDIDATE, _inherited(settings, folder))
        passed, figures = gate.judge(load_model(folder / CANDIDATE, settings.threads))
        if passed:
            _swap_in(folder / CANDIDATE, folder)
    finally:
        remove_model(folder / CANDIDATE)
    decision = (
        "Swapped the new model in: no test shows it to be worse."
        if passed
        else "Kept the old model: the new one is worse."
    )
    return Update(passed, " ".join([decision, *figures, *refusals]))


def _inherited(settings: TrainSettings, folder: Path) -> TrainSettings:
    manifest = Manifest.read(folder)
    method, grid_m = settings.method or manifest.method, settings.grid_m or manifest.grid_m
    return replace(settings, method=method, grid_m=grid_m, previous=folder)


def _known_visit_ids(database: SurveyDatabase, folder: Path) -> set[int]:
    """The surveys that the model was trained on. Raises WiviError if the database lacks any.

    Format 1 records only the highest id, which another database may have too. `recognises` then
    tells the two apart.
    """
    manifest, ids = Manifest.read(folder), {one.identity: one.id for one in database.visits()}
    if manifest.surveys and set(manifest.surveys) <= ids.keys():
        return {ids[identity] for identity in manifest.surveys}
    if not manifest.surveys and manifest.newest_visit in ids.values():
        return {visit_id for visit_id in ids.values() if visit_id <= manifest.newest_visit}
    raise _other_database(database, folder, "the database lacks surveys that it was trained on")


def _other_database(database: SurveyDatabase, folder: Path, reason: str) -> WiviError:
    return WiviError(
        f"The model {folder} does not belong to {database.path}: {reason}. Name the model's own "
        f"database, or a new model folder. To replace the model without a test, run "
        f"`wivi train {database.path} --out {folder}`."
    )


def _set_aside(database: SurveyDatabase, labels: Sequence[Label], reason: str) -> str:
    """Keeps a contradicted survey out of every later training, and returns a report."""
    ids, survey = [label.id for label in labels], labels[0].visit_id
    database.set_state(ids, State.ASIDE, "The model in use placed its survey elsewhere.")
    return (
        f"Survey {survey} was refused and set aside: {reason}. Check the SLAM pose and the map. "
        f"If the labels are right, run `wivi restore {database.path} --survey {survey} --aside`, "
        "and update again."
    )


def _retire_replaced(database: SurveyDatabase, folder: Path) -> int:
    """Retires the replaced samples, if the model was trained without them. Returns how many."""
    if not database.note(_REPLACED_NOTE):
        return 0
    with database.transaction():
        labels = training_labels(database)
        if database.survey(labels).fingerprint != Manifest.read(folder).fingerprint:
            return 0
        retired = {one.id for one in database.labels(State.ACTIVE)} - {one.id for one in labels}
        database.set_state(retired, State.RETIRED)
        database.set_note(_REPLACED_NOTE, None)
        _note_retired(database, folder, retired)
    return len(retired)


def _note_retired(database: SurveyDatabase, folder: Path, ids: set[int]) -> None:
    """Notes which model a rollback would restore, because that model has these samples."""
    still_retired = {label.id for label in database.labels(State.RETIRED)}
    notes = [one for one in database.note(_RETIRED_NOTE) or () if still_retired & {*one["ids"]}]
    if checksum := _manifest_checksum(folder / PREVIOUS):
        # The relative path finds the model after it was moved together with the database.
        path = folder.resolve()
        paths = [os.path.relpath(path, database.path.resolve().parent), str(path)]
        notes.append({"folders": paths, "checksum": checksum, "ids": sorted(ids)})
    database.set_note(_RETIRED_NOTE, notes)


def _manifest_checksum(folder: Path) -> str:
    """Identifies a model of any format. It is empty if the folder holds none."""
    path = folder / FILE_NAME
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _is_whole(folder: Path) -> bool:
    with suppress(WiviError):
        check_model(folder)
        return True
    return False


def _swap_in(new: Path, folder: Path) -> None:
    check_model(new)
    copy_model(folder, folder / PREVIOUS)
    copy_model(new, folder)
    remove_model(folder / ROLLED_BACK)


@contextmanager
def _sole_updater(folder: Path) -> Iterator[None]:
    with exclusive_lock(folder / UPDATE_LOCK, f"{folder} is being updated. Try again later."):
        yield
