from benchmarks.decoding import random_log
from wivi.radio.capture import decode


def test_every_packet_of_the_random_intel_log_decodes():
    assert decode("intel", random_log(50)).packets == 50
