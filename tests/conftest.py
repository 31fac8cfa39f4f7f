import pytest
from hypothesis import HealthCheck, settings

from egsc_core import load_problem, select
from tests.support import DOLOMITE

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=150,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def dolomite():
    return select(load_problem(DOLOMITE))
