import numpy as np
import pytest


@pytest.fixture(scope="session")
def knows():
    """Whether a model of some skill answers question n. The questions rise in difficulty."""
    luck = np.random.default_rng(0).normal(0, 4, (41, 40))
    return lambda skill, n: bool(n + luck[skill, n] < skill)
