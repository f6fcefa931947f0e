"""Every example in a docstring is run, and must print what it shows.

An example runs in a folder of its own that holds `demo/`, as `ogive init demo` writes it, with
`ogive` and NumPy (`np`) imported. `...` matches any text, and runs of white space are equal.
"""

import ast
import doctest
import shutil

import numpy as np
import pytest
from matplotlib import pyplot

import ogive
from tests.support import ROOT

SOURCE = ROOT / "src" / "ogive"


def docstrings(node, name):
    """The dotted name, text and line of each docstring with an example, in or under this node."""
    if ">>>" in (text := ast.get_docstring(node) or ""):
        yield name, text, node.body[0].lineno - 1
    for child in node.body:
        if isinstance(child, ast.FunctionDef | ast.ClassDef):
            yield from docstrings(child, f"{name}.{child.name}")


def examples():
    for file in sorted(SOURCE.rglob("*.py")):
        if ">>>" in (source := file.read_text("utf-8")):
            module = ".".join(file.relative_to(SOURCE).with_suffix("").parts)
            for name, text, line in docstrings(ast.parse(source), module):
                yield pytest.param(name, text, file, line, id=name)


@pytest.fixture(autouse=True)
def off_screen():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.mark.parametrize(("name", "text", "file", "line"), list(examples()))
def test_the_example_prints_what_it_shows(name, text, file, line, tmp_path, monkeypatch):
    shutil.copytree(SOURCE / "example", tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    names = {"ogive": ogive, "np": np}
    example = doctest.DocTestParser().get_doctest(text, names, name, str(file), line)
    runner = doctest.DocTestRunner(False, False, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    assert not runner.run(example, out=report.append).failed, "".join(report)
