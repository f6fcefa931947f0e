"""Flat lines are parsed by polars and others by the json module, to the same effect."""

import pytest

from ogive import InputError
from ogive.io.tables.grids import ROW
from ogive.io.tables.table import open_table

FIRST = '{"id": "p", "x": 1}\n'


@pytest.fixture(autouse=True, params=[1, 10_000])
def block_size(request, monkeypatch):
    monkeypatch.setattr("ogive.io.tables.jsonlines._CHARACTERS_AT_ONCE", request.param)


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ('{"x": 2.0, "id": " 007 "}', {"id": "007", "x": "2"}),
        ('{"id": "e\\u0301", "x" : null}', {"id": "é", "x": None}),
        ('{"id": "true", "x": true}', {"id": "true", "x": "True"}),
        ('{"id": "a\\": true", "x": 0}', {"id": 'a": true', "x": "0"}),
        ('{"id": "q", "late": "12:30"}', {"id": "q", "x": None, "late": "12:30"}),
        ('{"id": "q", "x": [1,2]}', {"id": "q", "x": "[1, 2]"}),
        ('{"id": "q", "x": NaN}', {"id": "q", "x": None}),
        ('\r\n{"id": "q"}\r\n', {"id": "q", "x": None, ROW: 3}),
    ],
)
def test_a_later_line_keeps_its_fields_and_its_number(line, row):
    assert open_table((FIRST + line).encode()).read().row(1, named=True) == {ROW: 2} | row


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "q", "x": 1, "x": 0}', "'x' is given twice"),
        ('{"id": "q", "x": 1', "Expecting"),
        ('{"id": "\\ud800"}', "surrogate"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["repeated", "cut short", "surrogate", "deep"],
)
def test_a_faulty_line_is_named(line, message):
    with pytest.raises(InputError, match=f"row 2: .*{message}"):
        open_table((FIRST + line).encode())
