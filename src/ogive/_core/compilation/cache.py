"""Compiled kernels, kept on disk. A cache that cannot be read or written costs only time.

Numba's own cache keeps a kernel whose callees or constants have changed, runs whatever it finds in
a damaged file, and raises where it cannot write.
"""

import hashlib
import logging
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.runtime._nrt_python import c_helpers
from numba.extending import is_jitted
from platformdirs import user_cache_path

_VERSIONS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_COMPILER = hashlib.sha256(Path(__file__).with_name("compiler.py").read_bytes()).hexdigest()
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_UNUSABLE = OSError, RuntimeError  # The second is raised for a user with no home folder.

_log = logging.getLogger("ogive")


class KernelCache:
    """What numba asks before and after it compiles. A file is a checksum and then the code."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    @property
    def cache_path(self) -> Path:
        return Path(numba.config.CACHE_DIR or user_cache_path()) / "ogive"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel, or None to have numba compile it."""
        _link_runtime()
        with suppress(*_UNUSABLE):
            file = self._file(signature, context)
            stored = file.read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == _checksum(file, content):
                return CompileResult._rebuild(context, *pickle.loads(content))
        _say_once("Ogive is compiling; later runs will not need to.")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            return  # It holds addresses that mean nothing to another process.
        # To load an environment is to import its module. Compiled code reads only its constants.
        *parts, environments = compiled._reduce()
        content = serialize.dumps((*parts, [each for each in environments if each.consts]))
        try:
            file = self._file(signature, compiled.target_context)
            file.parent.mkdir(parents=True, exist_ok=True)
            # A write that is cut short, or that meets another, fails the checksum and is redone.
            file.write_bytes(_checksum(file, content) + content)
        except _UNUSABLE as error:
            _say_once(
                f"Compiled code cannot be kept ({getattr(error, 'strerror', error)}), so later "
                "runs will compile again. Set NUMBA_CACHE_DIR to a folder that can be written."
            )

    def _file(self, signature: Any, context: Any) -> Path:
        tools = _VERSIONS, _COMPILER, context.codegen().magic_tuple()
        key = _digest((tools, self._kernel, self._kernel.unroll, signature))
        return self.cache_path / f"{self._kernel.__name__}-{key[:32]}.bin"


@cache
def _link_runtime() -> None:
    """Name the C functions that kernels call. Numba's cache would also import the compiler and
    compile the rest of its runtime, of which each kernel has its own copy."""
    for name, address in c_helpers.items():
        llvmlite.binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def _checksum(file: Path, content: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + content).digest()


@cache
def _say_once(message: str) -> None:
    _log.warning(message)


def _digest(value: Any) -> str:
    return hashlib.sha256(_described(value).encode()).hexdigest()


@cache
def _kernel_digest(kernel: Any) -> str:
    return _digest((sorted(kernel.targetoptions.items()), kernel.py_func))


def _described(value: Any) -> str:
    """All that the compiler can see of a value, in words that are the same in every process."""
    if is_jitted(value):
        return _kernel_digest(value)
    parts: Any
    match value := getattr(value, "__wrapped__", value):
        case FunctionType() if value.__module__.partition(".")[0] != "numpy":
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            names = _names_in(value.__code__) - {value.__name__}  # It may call itself.
            used = list(_globals_used(value.__globals__, names))
            parts = value.__module__, value.__code__, value.__defaults__, cells, used
        case CodeType():
            parts = value.co_qualname, value.co_code, value.co_consts, value.co_names
            parts += value.co_varnames, value.co_exceptiontable
        case type():
            fields = getattr(value, "_fields", ()), getattr(value, "_field_defaults", {}).items()
            parts = value.__module__, value.__qualname__, *map(list, fields)
        case numba.types.BaseTuple():
            parts = getattr(value, "instance_class", None), *value.types
        case np.ndarray():
            parts = str(value.dtype), value.shape, value.tobytes()
        case set() | frozenset():
            parts = sorted(value, key=repr)
        case tuple() if hasattr(value, "_fields"):
            parts = type(value), *value
        case tuple() | list():
            parts = value
        case _:
            return str(getattr(value, "__name__", None) or repr(value))
    return f"({', '.join(map(_described, parts))})"


def _names_in(code: CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(_names_in, inner))


def _globals_used(namespace: dict[str, Any], names: set[str]) -> Iterator[tuple[str, Any]]:
    """What these names stand for: directly, or as attributes of a module, as in `step.GOES_ON`."""
    for name in sorted(names & namespace.keys()):
        yield name, (value := namespace[name])
        if isinstance(value, ModuleType) and value is not np:
            yield from _globals_used(vars(value), names - {name})
