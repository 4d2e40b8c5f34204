import numpy as np

from wivi import Observation, Status
from wivi.sim import conditions
from wivi.sim.simulator import Simulator
from wivi.sim.site import TINY, Site


def replaced(answers):
    return [answer.hypotheses[0].evidence.details["replaced_on_walls"] for answer in answers]


def test_a_copy_of_the_room_with_a_few_other_posters_is_seldom_ok(sim_localizer, sim_queries):
    site = Site(TINY, day=1, floors=2, floor_likeness="posters")
    upstairs = Simulator(site, with_csi=False)
    seen = (upstairs.observe(site.to_map(pose, "2")) for _, pose in sim_queries)
    answers = [sim_localizer.locate(Observation(each.frames)) for each in seen]
    assert np.median(replaced(answers)) > 1.5
    assert sum(answer.status is Status.OK for answer in answers) <= len(answers) / 3


def test_posters_that_people_hide_do_not_count_as_replaced(sim_localizer, sim_queries):
    crowded = conditions.crowded(np.random.default_rng(0))
    answers = [sim_localizer.locate(crowded(query)) for query, _ in sim_queries]
    assert max(replaced(answers)) < 0.7
