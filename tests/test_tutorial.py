"""The tutorial and the page on studies, run from their own code blocks."""

import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

from matplotlib import pyplot

import ogive
from tests.studies import command, summary_in  # noqa: F401
from tests.support import blocks_of

PAGES_PORT = "8000"


@contextmanager
def serving(line):
    """Start the page's server on any free port, and yield that port."""
    setting, _, *arguments = shlex.split(line.replace(PAGES_PORT, "0"))
    environment = os.environ | dict([setting.split("=")])
    started = [sys.executable, "-m", "ogive", *arguments]
    with subprocess.Popen(started, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:(\d+)", said) for said in server.stdout)
            address = next(filter(None, addresses))
            while server.poll() is None:
                with suppress(OSError), urlopen(f"{address[0]}/health"):
                    break
                time.sleep(0.1)
            yield address[1]
        finally:
            server.terminate()


def test_the_pages_run_as_written(tmp_path, monkeypatch, command):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    names, port, printed = {}, PAGES_PORT, ""
    with ExitStack() as stack:
        stack.callback(pyplot.close, "all")
        for language, code in blocks_of("docs/tutorial.md") + blocks_of("docs/studies.md"):
            if language == "toml":
                Path(code.split()[1]).write_text(code)
            elif language == "python":
                exec(code.replace(f":{PAGES_PORT}", f":{port}"), names)
            elif language == "text":
                # The sample output must give the same verdict, if not the same last digits.
                assert code.split(", with")[0] in printed
            elif " serve " in code:
                served, port = code, stack.enter_context(serving(code))
            else:
                for line in code.splitlines():
                    printed, _ = command(line.removeprefix("ogive"))

    found = summary_in(tmp_path / "comparison")
    assert f"serve {found['best']}.toml" in served
    assert list(found["designs"].values())[-1]["rmse"] > found["target_rmse"]
    assert "2,000 people converged" in (tmp_path / "fit" / "report.html").read_text("utf-8")
    offline = ogive.read_design("precise.toml").run(lambda item: int(item[-1] in "02468"))
    assert names["test"]["stop_reason"] == offline.stop_reason
    assert [a["item"] for a in names["test"]["answers"]] == [a.item for a in offline.answers]
