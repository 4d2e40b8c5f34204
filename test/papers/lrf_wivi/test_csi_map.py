from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi.model.manifest import CsiLink
from wivi.papers.lrf_wivi.csi_map import calibrated_phase, csi_map
from wivi.signals.csi import Csi

INTEL = np.r_[-28:-1:2, -1:28:2, 28]


def window(packets=30, shape=(3, 1, 30), sender="a"):
    values = np.random.default_rng(0).normal(size=(packets, *shape, 2)) @ [1, 1j]
    stamps_s, antennas = np.arange(packets) / 100, tuple(range(shape[0]))
    csi = Csi(values, np.arange(shape[2]), stamps_s, np.zeros(packets), antennas, sender)
    return csi, CsiLink(sender, "", *shape)


@given(slope=st.floats(-1, 1), offset=st.floats(-10, 10))
def test_calibration_removes_timing_and_phase_offsets(slope, offset):
    channel = np.cos(INTEL / 5)  # Equal at both ends, so it has no line of its own.
    measured = np.exp(1j * (channel + slope * INTEL + offset))
    np.testing.assert_allclose(
        calibrated_phase(measured, INTEL), channel - channel.mean(), atol=1e-9
    )


@pytest.mark.parametrize("shape", [(3, 1, 30), (1, 1, 52), (4, 4, 242), (2, 1, 5)])
@pytest.mark.parametrize("packets", [1, 30, 100])
def test_any_shape_gives_2t_matrices_scaled_to_the_unit_range(shape, packets):
    csi, link = window(packets, shape)
    maps = csi_map([link], [csi])
    assert maps.shape == (2, shape[0] * shape[1], 30, 30)
    assert (maps.min(axis=(2, 3)) == 0).all()
    assert (maps.max(axis=(2, 3)) == 1).all()


def test_takes_count_back_from_the_newest_packet():
    csi, link = window(70)
    np.testing.assert_array_equal(
        csi_map([link], [csi[50:], csi[:50]]), csi_map([link], [csi[40:]])
    )
    np.testing.assert_array_equal(csi_map([link], [csi], take=1), csi_map([link], [csi[10:40]]))


def test_a_silent_link_is_zero_and_never_filled_by_another_sender():
    (heard, link), (_, silent) = window(sender="a"), window(sender="b")
    maps = csi_map([silent, link], [heard])
    assert not maps[:, :3].any()
    np.testing.assert_array_equal(maps[:, 3:], csi_map([link], [heard]))


def test_an_unnamed_sender_matches():
    csi, link = window()
    np.testing.assert_array_equal(
        csi_map([link], [replace(csi, sender="")]), csi_map([link], [csi])
    )


def test_damaged_packets_are_skipped():
    csi, link = window(32)
    csi.values[30, 0, 0, 0], csi.values[31] = np.nan, 0
    np.testing.assert_array_equal(csi_map([link], [csi]), csi_map([link], [csi[:30]]))
