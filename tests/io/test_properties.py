"""Any table either loads or raises InputError, and what we write reads back."""

import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ogive import InputError, bank_table, read_bank
from ogive.io.output import csv_bytes
from ogive.io.responses.reading import read_responses
from tests.io.banks.test_layouts import LAYOUTS
from tests.io.support import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
many = settings(max_examples=120)

WORDS = (
    "id,model,a,b,c,d,a1,a2,d0,d1,ak0,ak1,b1,b2,a_x,intercept,weight1,lower,par1,par2,key,option1,"
    "se_a,x,y,person,item,response,graded,nominal,trial,3PL,NA,,0,1,2,-1,0.5,1e308,1e999,99999,*,^a$"
)
cells = st.sampled_from(WORDS.split(",")) | st.text(max_size=3)
BANK = read_bank({"id": ["x", "y"], "b": 0})
RESPONSES = [
    "id,x,y\np,0,1\nq,1,",
    "0,1\n1,1",
    "person,item,response\np,x,1\np,y,0\nq,x,1",
    '{"id": "p", "responses": {"x": 1, "y": 0}}\n{"id": "q", "responses": {}}',
]


@st.composite
def damaged(draw, texts):
    """A good file with a few cells changed, added or removed."""
    text = draw(st.sampled_from(texts))
    separator = "\t" if "\t" in text else ","
    rows = [line.split(separator) for line in text.splitlines()]
    for _ in range(draw(st.integers(1, 3))):
        row = draw(st.sampled_from(range(len(rows))))
        at, removed = draw(st.integers(0, len(rows[row]))), draw(st.sampled_from([1, 1, 0]))
        rows[row][at : at + removed] = draw(st.lists(cells, max_size=1))
    return "\n".join(map(separator.join, rows)).encode()


sources = st.one_of(
    st.lists(st.lists(cells, max_size=4), max_size=4).map(
        lambda rows: "\n".join(map(",".join, rows)).encode()
    ),
    st.binary(max_size=30),
    st.dictionaries(cells, st.lists(cells | st.floats() | st.none(), min_size=2, max_size=2)),
    st.lists(st.lists(st.floats() | st.integers(0, 2), max_size=4), max_size=3),
)


@many
@given(damaged([text for _, text, _ in LAYOUTS]) | sources)
def test_any_bank_loads_or_is_refused(source):
    with suppress(InputError):
        bank = read_bank(source)
        assert np.isfinite(bank.curves).all()
        assert bank_table(bank).height == len(bank)


@many
@given(damaged(RESPONSES) | sources, st.sampled_from([BANK, None]))
def test_any_responses_load_or_are_refused(source, bank):
    with suppress(InputError):
        responses = read_responses(source, bank)
        assert len(responses.ids) == len(responses)
        assert responses.matrix(range(len(responses))).max() < (2 if bank else 100)


texts = st.text("=+-@'\",;\t\r\n|a1é ", min_size=1, max_size=6).filter(lambda t: t == t.strip())


@many
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4))
def test_any_text_reads_back_from_our_csv(rows):
    written = csv_bytes(dict(zip(["id", "text"], zip(*rows, strict=True), strict=True)))
    assert read_table(written).rows() == rows
    for row in csv.reader(io.StringIO(written.decode(), newline="")):
        assert not any(cell[0] in "=+@\t\r" for cell in row)
