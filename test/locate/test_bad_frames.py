from dataclasses import replace

from wivi.locate.bad_frames import locate_usable


def test_a_cropped_and_a_broken_camera_leave_the_others_to_answer(sim_localizer, sim_queries):
    query, truth = sim_queries[0]
    first, second, *others = query.frames
    frames = [replace(first, image=first.rgb()[:100]), replace(second, image=b"cut"), *others]
    faults = []
    estimate, used = locate_usable(
        sim_localizer.locate, replace(query, frames=frames), faults.append
    )
    assert {fault.camera for fault in faults} == {first.camera, second.camera}
    assert list(used.frames) == others
    assert estimate.pose.distance_to(truth) < 0.5
