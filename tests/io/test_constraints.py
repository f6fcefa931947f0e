"""The matrices of a multistage design, as R and spreadsheets save them."""

import pytest

from ogive import InputError
from ogive.io.constraints import load_matrices


@pytest.mark.parametrize(
    "text",
    [
        "2,3,-0.5\n5,6,1\n",
        '"","V1","V2","V3"\n"1",2,3,-0.5\n"2",5,6,1\n',
        "Cuts,,\nSource,pilot,\n2,3,-0.5\n5,6,1\n",
        ",0,1,2\n0,2,3,-0.5\n1,5,6,1\n",
        '"V1"\t"V2"\t"V3"\n"1"\t2\t3\t-0.5\n"2"\t5\t6\t1\n',
        "sep=;\r\nCuts;;;\r\n;;;\r\nV1;V2;V3;\r\n2;3;−0,5;\r\n5;6;1;\r\n",
    ],
)
def test_a_matrix_reads_alike_however_it_is_saved(save, text):
    path = save(text)
    assert load_matrices({"cutoff": path.name}, path.parent) == {
        "cutoff": [[2, 3, -0.5], [5, 6, 1]]
    }


def test_a_slip_in_the_first_row_does_not_make_it_a_header(save):
    path = save("2,3,O.5\n5,6,1\n")
    with pytest.raises(InputError, match=r"row 1: 'O\.5' is not a number"):
        load_matrices({"cutoff": path.name}, path.parent)
