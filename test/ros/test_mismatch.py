from dataclasses import replace

from wivi.model.folder import Model
from wivi_ros.localizer.mismatch import wifi_mismatches


def test_csi_from_an_unknown_receiver_is_named(sim_model, sim_queries):
    model, (query, _) = Model(sim_model), sim_queries[0]
    assert not wifi_mismatches(model, query)
    renamed = replace(query, csi=[replace(window, receiver="mast") for window in query.csi])
    (sentence,) = wifi_mismatches(model, renamed)
    assert "none of the receivers on wifi/csi, such as 'mast'" in sentence
