"""A small file that stands for a vast table is refused quickly, in little memory."""

import json
import subprocess
import sys

import polars as pl
import pytest

from tests.io.tables.test_workbooks import CASES, rewritten, workbook

#: Reads each file under a cap on processor time, and on memory beyond what starting up took.
READER = """
import json, resource, sys, time
from ogive import InputError, read_responses

read_responses(b"id,x\\np,0")
pages = int(open("/proc/self/statm").read().split()[5])
resource.setrlimit(resource.RLIMIT_DATA, (pages * resource.getpagesize() + 600 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 15,) * 2)
messages = []
for path in sys.argv[1:]:
    try:
        read_responses(path)
    except InputError as error:
        messages.append(str(error))
print(json.dumps(messages))
"""
SHEET = workbook(Answers=[["id", "x"], ["long", 0]])
ODS = (CASES / "saved.ods").read_bytes()


def files():
    """Each file's name and content, and what its refusal says."""
    yield "far.xlsx", (CASES / "far_cell.xlsx").read_bytes(), "row 1,048,576 or column XFD"
    rows = "<row><c><v>1</v></c></row>" * 1_000_000 + "</sheetData>"
    yield "packed.xlsx", rewritten(SHEET, lambda xml: xml.replace("</sheetData>", rows)), "16 MB"
    few = '<row><c t="s"><v>2</v></c></row>' * 10_000 + "</sheetData>"
    book = rewritten(SHEET, lambda xml: xml.replace("</sheetData>", few))
    book = rewritten(book, lambda xml: xml.replace("long", "x" * 2**20), "xl/sharedStrings.xml")
    yield "shared.xlsx", book, "16 MB"
    for name, old, new in [
        ("rows", "<table:table-row ", '<table:table-row table:number-rows-repeated="999999999" '),
        ("spaces", "<text:p>", '<text:p><text:s text:c="9999999999"/>'),
    ]:
        book = rewritten(ODS, lambda xml, o=old, n=new: xml.replace(o, n, 1), "content.xml")
        yield f"{name}.ods", book, "16 MB"
    yield "wide.csv", b"id,x" + b"," * 100_000 + b"\n" + b"p,0\n" * 100_000, "nearly empty"
    records = (json.dumps({"id": at, f"x{at}": 0}) for at in range(20_000))
    yield "sparse.jsonl", "\n".join(records).encode(), "nearly empty"
    record = {"id": "x" * 2**20, "responses": dict.fromkeys(range(20_000), 0)}
    yield "nested.jsonl", json.dumps(record).encode(), "unpacks"
    yield "rows.parquet", pl.select(x=pl.repeat(0, 10**7, dtype=pl.Int8)), "unpacks"
    text = pl.Series(["x" * 2**20], dtype=pl.Categorical).gather([0] * 5000)
    yield "text.parquet", pl.DataFrame({"id": text, "x": 0}), "unpacks"


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are set as Linux sets them")
def test_small_files_that_stand_for_vast_tables_are_refused(tmp_path):
    expected = {}
    for name, content, message in files():
        expected[path := tmp_path / name] = message
        path.write_bytes(content) if isinstance(content, bytes) else content.write_parquet(path)
        assert path.stat().st_size < 2 * 2**20
    command = [sys.executable, "-c", READER, *expected]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    for message, (path, part) in zip(json.loads(done.stdout), expected.items(), strict=True):
        assert message.startswith(str(path))
        assert part in message
