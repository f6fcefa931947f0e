import copy
import pickle

import numpy as np
import pytest

import ogive
from tests import oracle

DESIGN = ogive.Design(
    oracle.random_bank(1, 6, attributes={"area": list("ababab")}),
    content={"attribute": "area", "proportions": {"a": 0.5, "b": 0.5}},
    responses={"recode": {"i0": {"no": 0, "yes": 1}}},
)


@pytest.fixture(params=[lambda d: d, copy.deepcopy, lambda d: pickle.loads(pickle.dumps(d))])
def design(request):
    return request.param(DESIGN)


def test_no_array_of_a_bank_design_or_prior_can_be_written(design):
    assert design.bank.categories.any()
    assert design.prior.precisions.any()
    for thing in (design, design.bank, design.prior):
        arrays = [value for value in vars(thing).values() if isinstance(value, np.ndarray)]
        assert arrays
        assert not any(array.flags.writeable for array in arrays)
    with pytest.raises(ValueError, match="read-only"):
        design.bank.intercepts[:] += 1


def test_no_attribute_can_be_set(design):
    for thing, name in ((design, "stop"), (design.bank, "slopes"), (design.prior, "mean")):
        with pytest.raises(AttributeError, match="frozen"):
            setattr(thing, name, None)


def test_no_table_can_be_changed(design):
    for table in (
        design.bank.attributes,
        design.content.proportions,
        design.responses.recode["i0"],
    ):
        with pytest.raises(TypeError, match="frozen"):
            table["a"] = 1


def test_the_callers_own_arrays_and_what_is_handed_out_stay_theirs():
    slopes, mean = np.ones(2), np.zeros(1)
    design = ogive.Design(ogive.Bank(slopes, [0, 1]), prior=ogive.Normal(mean))
    slopes[:], mean[:] = 5, 5
    assert (design.bank.slopes.max(), design.prior.mean.max()) == (1, 0)
    session = design.run(lambda _: 1)
    session.theta[:] = 9
    DESIGN.settings()["content"]["proportions"]["a"] = 1
    assert session.theta < 9
    assert DESIGN.content.proportions["a"] == 0.5
