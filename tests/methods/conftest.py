"""Fixtures for the tests of statistical methods."""

import numpy as np
import pytest

from locusmith.simulate.association import LocusSimulator
from locusmith.simulate.haplotypes import simulate_segment


@pytest.fixture(scope="module")
def simulator():
    return LocusSimulator(simulate_segment(np.random.default_rng(5), 300, 2000, 400))
