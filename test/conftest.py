"""Fixtures and settings that every test shares."""

from pathlib import Path

import hypothesis
import pytest

pytest_plugins = ["simulated"]

hypothesis.settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None
)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The reference data, which is kept beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside the checkout")
    return folder
