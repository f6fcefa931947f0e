from fractions import Fraction

import pytest

from ogive.content.numbers import readings

TYPED = {
    "0.5": [
        "0.5",
        "0,5",
        ".5",
        ",5",
        " +0.50 ",
        "1/2",
        "2 / 4",
        "½",
        "5e-1",
        "٠٫٥",
        "０．５",
        "0,500",
    ],
    "-1.5": ["-1.5", "−1,5", "- 3/2", "-1 1/2", "-1½", "–1.500"],
    "1234567.5": ["1,234,567.5", "1.234.567,5", "1 234 567,5", "1'234'567.5", "12,34,567.5"],
    "1500": ["1500", "1 500", "1\u202f500", "1500.", "1.5E3", "1,5 × 10^3"],
}


@pytest.mark.parametrize(("meant", "ways"), TYPED.items())
def test_numbers_are_read_as_people_type_them(meant, ways):
    assert [readings(way) for way in ways] == [[Fraction(meant)]] * len(ways)


def test_a_comma_before_three_digits_has_two_meanings():
    assert readings("1,500") == [Fraction(3, 2), 1500]


@pytest.mark.parametrize(
    "text",
    ["", "-", "abc", "nan", "inf", "1/0", "1..2", "1 2", "1,2,3", "2²", "5 kg", "1_0", "1e999999"],
)
def test_anything_else_is_no_number(text):
    assert readings(text) == []
