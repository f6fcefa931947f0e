import warnings
import zipfile
from fractions import Fraction
from typing import NamedTuple

import pytest

from ogive import Design, read_bank
from ogive.content.markup import render
from ogive.engine.questions import question_faults


class Imported(NamedTuple):
    """What `ogive convert` made: its status, its messages, and the bank as a design."""

    status: int
    messages: str
    design: Design | None

    @property
    def ids(self):
        return self.design.bank.ids if self.design else ()

    def question(self, at=0):
        return self.design.marking.questions[self.ids[at]]

    def cell(self, name, at=0):
        return self.design.bank.attributes[name][at]

    def html(self, name="text", at=0):
        return render(self.cell(name, at), self.design.bank.media).html

    def shares(self, *answers, at=0):
        """What each answer earns, as a share of the most that one can."""
        question = self.question(at)
        if not question.scores:
            return [self.design.marking.option(self.ids[at], int(a)).category for a in answers]
        return [Fraction(question.points(question.read(a)), question.scores[-1]) for a in answers]

    def points(self, *answers, at=0):
        return [
            float(self.cell("points", at)) * float(each) for each in self.shares(*answers, at=at)
        ]


@pytest.fixture
def convert(ogive, tmp_path):
    """Import XML, a path, or an archive of {name: content}. Whatever comes of it can be served."""

    def run(source):
        out = tmp_path / "out" / "bank.csv"
        out.unlink(missing_ok=True)
        if isinstance(source, dict):
            with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
                for name, content in source.items():
                    archive.writestr(name, content)
            source = tmp_path / "export.zip"
        elif isinstance(source, str | bytes):
            content, source = source, tmp_path / "export.xml"
            source.write_bytes(content.encode() if isinstance(content, str) else content)
        status, _, messages = ogive("convert", source, "--to", "ogive", "--out", out)
        assert out.exists() == (status == 0)
        with warnings.catch_warnings(action="error"):
            design = Design(read_bank(out)) if out.exists() else None
        if design:
            assert not design.bank.scored.any()
            assert not list(question_faults(design))
        return Imported(status, messages, design)

    return run
