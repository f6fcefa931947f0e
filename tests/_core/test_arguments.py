import numpy as np
import pytest
from typing_extensions import TypeAliasType

from ogive import InputError
from ogive._core.arguments import checked


def test_a_type_alias_is_checked_as_the_type_that_it_names():
    """NumPy's own aliases are of this kind from 2.5, which needs Python 3.12."""
    array = TypeAliasType("array", np.ndarray)

    @checked
    def total(values: array | None):
        return values.sum()

    assert total(np.ones(3)) == 3
    with pytest.raises(InputError, match="values is 'abc', but must be"):
        total("abc")
