import pytest
from track.ring import Robot


@pytest.fixture
def robot():
    return Robot()
