import math
from dataclasses import replace

from wivi import Pose
from wivi.evaluate.photos import SurveyPhotos, thumbnail
from wivi.model.describe import describe
from wivi.survey.database import SurveyDatabase


def test_a_photo_is_found_by_its_match_or_by_a_pose(sim_survey):
    photos, sample = SurveyPhotos(sim_survey, describe(sim_survey)), sim_survey.samples[7]
    frame = sample.observation.frames[0]
    photo = photos.matched(7, frame.camera)
    assert (photo.jpeg, photo.pose) == (thumbnail(frame), sample.pose)
    assert photo == photos.nearest(sample.pose, frame.camera)
    turned = photos.nearest(sample.pose @ Pose(yaw_rad=math.pi), "front")
    assert (turned.camera, turned.pose) == ("back", sample.pose)
    assert photos.matched(7, "roof") is photos.nearest(sample.pose, "roof") is None


def test_an_index_is_not_trusted_once_the_samples_differ(sim_database, sim_survey):
    manifest = describe(sim_survey)
    with SurveyDatabase.open(sim_database) as database:
        pruned = database.survey(database.labels()[1:])
    one_left_out = replace(manifest, samples=manifest.samples - 1)
    assert SurveyPhotos(pruned, one_left_out).matched(7, "front") is None
    assert SurveyPhotos(sim_survey, one_left_out).matched(7, "front") is None
