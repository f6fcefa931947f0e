import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REAL = Path(os.environ.get("OGIVE_REAL_DATA", Path(__file__).parents[2] / "shared" / "real"))


def pytest_collection_finish():
    gc.freeze()  # Or else each full collection would search everything that the tests import.


def unavailable(reason):
    """Skip a test that needs something this machine lacks. CI provides it, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def real():
    """The folder of other people's data, which is not ours to distribute."""
    if not REAL.is_dir():
        pytest.skip("the published data sets are absent; set OGIVE_REAL_DATA to their folder")
    return REAL
