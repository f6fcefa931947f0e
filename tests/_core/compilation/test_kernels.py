"""How kernels are compiled and cached, and the private parts of numba on which that stands."""

import errno
import importlib
import inspect
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numba
import numpy as np
import pytest
from packaging.requirements import Requirement

from ogive._core import compiled
from ogive._core.compilation import cache
from tests.support import ROOT

CHANGED = f"numba {numba.__version__} has changed the private API that _core/compilation uses"

SOURCES = {
    "made_constants": """
from typing import NamedTuple
import numpy as np
FACTOR, OFFSET, TABLE = 2.0, 10.0, np.array([100.0])
class Pair(NamedTuple):
    first: float
    second: float
PAIR = Pair(*[1000.0, 2000.0])
""",
    "made_callee": """
from made_constants import FACTOR
from ogive._core.compiled import inlined
@inlined
def scaled(x):
    return x * FACTOR
""",
    "made_caller": """
import made_constants
from made_callee import scaled
from made_constants import TABLE
from ogive._core.compiled import kernel
@kernel
def total(x, pair):
    return scaled(x) + made_constants.OFFSET + TABLE[0] + pair.first
""",
}


class Program:
    """Three modules, which each run imports afresh, as a new process would."""

    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        for name, source in SOURCES.items():
            (folder / f"{name}.py").write_text(source)

    def edit(self, name, old, new):
        assert old in SOURCES[name]
        (self.folder / f"{name}.py").write_text(SOURCES[name].replace(old, new))

    def run(self):
        """The result, and whether it had to be compiled."""
        for name in SOURCES:
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        caller = importlib.import_module("made_caller")
        result = caller.total(1.0, caller.made_constants.PAIR)
        return result, not caller.total.stats.cache_hits


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    # Numba reads its settings again whenever it compiles.
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    numba.config.reload_config()
    cache._say_once.cache_clear()
    yield Program(tmp_path)
    monkeypatch.undo()
    numba.config.reload_config()


def test_numba_has_the_private_parts_that_we_use():
    from numba.core import caching, compiler

    plain = numba.njit(lambda: 0)
    assert isinstance(getattr(plain, "_cache", None), caching.NullCache), CHANGED
    for method, arguments in {
        caching.NullCache.load_overload: ["self", "sig", "target_context"],
        caching.NullCache.save_overload: ["self", "sig", "cres"],
        compiler.CompileResult._reduce: ["self"],
    }.items():
        assert list(inspect.signature(method).parameters) == arguments, CHANGED
    assert next(iter(inspect.signature(compiler.CompileResult._rebuild).parameters)) == (
        "target_context"
    ), CHANGED


def test_numba_honours_the_private_options(program):
    def first(values):
        return values[0]

    leaf = compiled.leaf(first)
    assert leaf(np.ones(1)) == 1
    [code] = leaf.inspect_llvm().values()
    assert "@cfunc." not in code, CHANGED
    [result] = leaf.overloads.values()
    assert not result.target_context.enable_nrt, CHANGED


def test_a_callee_is_compiled_only_as_part_of_its_caller(program):
    assert program.run() == (1112, True)
    assert not sys.modules["made_callee"].scaled.overloads, CHANGED
    assert [file.name.split("-")[0] for file in program.cache.rglob("*.bin")] == ["total"]
    assert sys.modules["made_callee"].scaled(2.0) == 4, CHANGED


@pytest.mark.parametrize("x", [-3, 1.5])
def test_squares_are_products_and_other_powers_are_left_alone(program, x):
    def powers(x, wide):
        exponent = 3 if wide else 2
        return (x + 1) ** 2, x**exponent, 2**exponent, x**2.0

    found = compiled.leaf(powers)
    for wide in (False, True):
        assert list(map(repr, found(x, wide))) == list(map(repr, powers(x, wide))), CHANGED


def test_plain_numba_code_can_call_a_kernel(program):
    program.run()
    scaled = sys.modules["made_callee"].scaled
    assert numba.njit(lambda x: scaled(x) + 1)(2.0) == 5, CHANGED


def test_only_the_series_of_numba_that_is_tested_can_be_installed():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    [allowed] = [need.specifier for need in map(Requirement, needs) if need.name == "numba"]
    major, minor, *_ = numba.version_info
    assert numba.__version__ in allowed
    assert f"{major}.{minor + 1}" not in allowed


def test_no_other_module_reaches_into_numba():
    users = [f.name for f in (ROOT / "src").rglob("*.py") if "numba.core" in f.read_text("utf-8")]
    assert sorted(users) == ["cache.py", "compiler.py"]


def test_another_process_loads_the_code_without_the_compiler(program):
    assert program.run() == (1112, True)
    script = (
        "import sys; from made_caller import *; result = total(1.0, made_constants.PAIR);"
        "print(result, len(total.stats.cache_hits), 'scipy.linalg' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-Bc", script], cwd=program.folder, capture_output=True)
    assert (run.stdout.split(), run.stderr) == ([b"1112.0", b"1", b"False"], b""), CHANGED


def test_a_cached_kernel_makes_arrays_and_raises_without_numbas_array_code(program):
    (program.folder / "made_arrays.py").write_text(
        "import numpy as np; from ogive._core.compiled import kernel\n"
        "@kernel\ndef ones(count): return np.ones(count)\n"
    )
    script = (
        "import sys; from made_arrays import ones; print(ones(2).sum())\n"
        "try: ones(-1)\n"
        "except ValueError: print('numba.np.arrayobj' in sys.modules)"
    )
    command = [sys.executable, "-Bc", script]
    printed = [subprocess.check_output(command, cwd=program.folder).split() for _ in range(2)]
    assert printed == [[b"2.0", b"True"], [b"2.0", b"False"]], CHANGED


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("made_constants", "2.0, 10.0", "3.0, 10.0", 1113),
        ("made_constants", "2.0, 10.0", "2.0, 20.0", 1122),
        ("made_constants", "[100.0]", "[200.0]", 1212),
        ("made_constants", "first: float\n    second", "second: float\n    first", 2112),
        ("made_callee", "x * FACTOR", "x + FACTOR", 1113),
    ],
)
def test_a_change_to_anything_that_a_kernel_uses_is_noticed(program, module, old, new, expected):
    program.run()
    program.edit(module, old, new)
    assert program.run() == (expected, True)


def test_other_edits_cost_nothing(program):
    program.run()
    program.edit("made_callee", "@inlined", "UNUSED = 1\n@inlined")
    assert program.run() == (1112, False)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        # The machine code would still load, with another constant in it.
        lambda content: content.replace(np.float64(10).tobytes(), np.float64(30).tobytes()),
    ],
    ids=["empty", "cut short", "altered"],
)
def test_a_damaged_cache_is_rebuilt(program, damage):
    program.run()
    [file] = program.cache.rglob("total-*")
    assert damage(file.read_bytes()) != file.read_bytes()
    file.write_bytes(damage(file.read_bytes()))
    assert [program.run(), program.run()] == [(1112, True), (1112, False)]


@pytest.mark.parametrize("code", [errno.EROFS, errno.ENOSPC])
def test_a_cache_that_cannot_be_written_costs_only_time(program, monkeypatch, caplog, code):
    def fail(file, content):
        raise OSError(code, os.strerror(code), file)

    monkeypatch.setattr(Path, "write_bytes", fail)
    assert program.run() == (1112, True)
    assert caplog.text.count(f"cannot be kept ({os.strerror(code)})") == 1


def test_a_file_in_place_of_the_folder_costs_only_time(program, caplog):
    program.cache.touch()
    assert program.run() == (1112, True)
    assert "Set NUMBA_CACHE_DIR" in caplog.text
