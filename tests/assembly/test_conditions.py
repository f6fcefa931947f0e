"""The grammar of conditions."""

import contextlib
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ogive import InputError
from ogive.assembly.attributes import Attributes
from ogive.assembly.conditions import matches

ITEMS = Attributes(
    "item",
    ["a", "b", "c", "d", "007"],
    {
        "Level": ["3", "10", "3.0", None, "-1"],
        "dok": [1, 2, 3, 4, float("nan")],
        "type": ["MC", "CR", "it's", "MC", None],
        "word count": [5, 6, 7, 8, 9],
        "audio": ["TRUE", "FALSE", True, False, None],
    },
)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("LEVEL == 3", "a c"),
        ("level > 4", "b"),
        ("level<=-1", "007"),
        ("4 < level", "b"),
        ("level != 3", "b 007"),
        ("!(level == 3)", "b 007"),
        ("!level %in% c(3, 10)", "007"),
        ("level not in (3, 10)", "007"),
        ("level %in% 10", "b"),
        ("is.na(level)", "d"),
        ("!is.na(type) && dok >= 2.5e0", "c d"),
        ("level == 3 | dok == 4", "a c d"),
        ("!(level == 3 & dok == 1)", "b c d 007"),
        ("dok == 1 | dok == 2 & type == 'CR'", "a b"),
        ("(dok == 1 or dok == 2) AND type == 'CR'", "b"),
        ('type %IN% c("CR", "it\'s")', "b c"),
        ("type in ['mc']", ""),
        ("level > dok", "a b"),
        ("`word count` >= 8", "d 007"),
        ("audio == TRUE", "a c"),
        ("id == '007'", "007"),
        ("type != 'MC'", "b c"),
        ("!audio | index in 4:5", "b d 007"),
    ],
)
def test_what_matches(condition, expected):
    assert np.array(ITEMS.ids)[matches(condition, ITEMS)].tolist() == expected.split()


@pytest.mark.parametrize(
    ("condition", "complaint"),
    [
        ("level = 3", "has '=' at character 7, where it needs a comparison"),
        ("levl == 3", "Did you mean 'level'?"),
        ("type == MC", "no attribute 'MC' (text needs quotes)"),
        ("type > 3", "type is used as a number, but holds text such as 'MC'"),
        ("type == 'MC", "Close the quotes"),
        ("(level == 3", "ends, where it needs )"),
        ("level == 3 dok == 2", "where it needs &, | or the end"),
        ("'type' == 'MC'", "Leave an attribute unquoted"),
        ("id in ('a', 'z')", "there is no id 'z'"),
        ("level + 1 > 3", "has '+'"),
        ("level => 3", "Write >=."),
        ("level != c(3, 10)", "with %in%, negated if need be"),
        ("level == 1:2", "with %in%"),
        ("level != NA", "with is.na"),
        ("level in 1.5:3", "must be of whole numbers"),
        ("level in 1:1e12", "ranges hold over 200,000"),
        ("level in 1:1e999", "must be of whole numbers"),
        ("len(type) > 1", "no attribute 'len'"),
        ("(" * 21 + "dok == 1" + ")" * 21, "nested more than 20"),
        ("!" * 5000 + "dok == 1", "nested more than 20"),
        (" | ".join(["dok == 1"] * 201), "over 200 comparisons"),
        ("1" * 100_001, "at most 100,000"),
        ("1" * 90_000 + "x", "needs an attribute"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_refused(condition, complaint):
    with pytest.raises(InputError, match=re.escape(complaint)):
        matches(condition, ITEMS)


WORDS = "level type id dok is.na c ( ) [ ] , ! & | == < %in% not 3 : T audio 'MC' TRUE \" `"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=9))
def test_any_text_matches_or_is_refused(words):
    with contextlib.suppress(InputError):
        assert matches(" ".join(words), ITEMS).shape == (5,)
