import pytest

from tests.analysis.studies import simulated_ratings


@pytest.fixture
def ratings():
    return simulated_ratings()
