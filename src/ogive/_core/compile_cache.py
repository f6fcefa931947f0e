"""Kernels, compiled quickly and kept on disk. A cache that cannot be used costs only time.

Numba's own cache keeps a kernel whose callees or constants have changed, runs whatever it finds in
a damaged file, and raises where it cannot write. All our use of numba's private API is in this
module, and tests/_core/test_compile_cache.py says so plainly when that API changes.
"""

import gc
import hashlib
import logging
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import serialize
from numba.core.cgutils import normalize_ir_text
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NopythonRewrites
from numba.core.types.functions import BaseFunction
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import is_jitted
from platformdirs import user_cache_path

#: Options of `numba.njit` that its manual leaves out.
NO_C_WRAPPER = {"no_cfunc_wrapper": True}
REFERENCE_COUNTS, NO_REFERENCE_COUNTS = {"_nrt": True}, {"_nrt": False}

_VERSIONS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_UNUSABLE = OSError, RuntimeError  # The second is raised for a user with no home folder.
_TIDYING = "sroa", "simplify_cfg", "always_inliner", "sroa", "instruction_combine", "simplify_cfg"

_log = logging.getLogger("ogive")
_call_types: dict[Any, Any] = {}


def compiled(function: Any, unroll: bool = False, **options: Any) -> Any:
    """`numba.njit`, cached. Where another kernel calls it, it is compiled as part of that one."""
    kernel = _Kernel(function, {}, options | {"nopython": True}, _Compiler)
    kernel._cache, kernel.unroll = _KernelCache(kernel), unroll
    return kernel


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, _shortcuts(self.targetctx, self.unroll):
            return super().compile(signature)

    @cached_property
    def _numba_type_(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        self._callee = CPUDispatcher(self.py_func, {}, options, _Compiler)  # Types hold it weakly.
        return numba.types.Dispatcher(self._callee)


class _Compiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        [pipeline] = super().define_pipelines()
        if not self.state.flags.nrt:  # A leaf has no array expression or comprehension to rewrite.
            needless = InlineClosureLikes, NopythonRewrites
            pipeline.passes = [each for each in pipeline.passes if each[0] not in needless]
        return [pipeline]


@contextmanager
def _shortcuts(context: Any, unroll: bool) -> Iterator[None]:
    """Spare numba the work that it repeats. We hold its lock, so no other code is affected."""
    rtsys.initialize(context)
    codegen, collecting = context.codegen(), gc.isenabled()
    gc.disable()  # The compiler makes so many objects that collecting takes a tenth of its time.
    codegen._library_class, _Library.unroll = _Library, unroll
    context.get_abi_sizeof, numba.types.Function.get_call_type = _size_of, _call_type
    try:
        yield
    finally:
        del codegen._library_class, context.get_abi_sizeof, numba.types.Function.get_call_type
        if collecting:
            gc.enable()


@cache
def _size_of(kind: Any) -> Any:
    """Numba asks this of every variable, and LLVM parses a module for each answer."""
    return kind.get_abi_size(cpu_target.target_context.target_data)


def _call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    """Numba tries dozens of templates whenever it meets `+` or an index. Once is enough."""
    flags = ConfigStack.top_or_none()
    key = function, *arguments, *dict(keywords).items(), flags.nrt, frozenset(flags.fastmath.flags)
    if key not in _call_types:
        signature = BaseFunction.get_call_type(function, context, arguments, keywords)
        _call_types[key] = signature, function.get_impl_key(signature)
    signature, function._impl_keys[signature.args] = _call_types[key]
    return signature


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Numba would optimise each function and emit its machine code, and then do both again within
    each caller. Here all that is deferred to the outermost, which has a wrapper for Python."""

    unroll = _wrapped = _deferred = False
    _shared_module: Any

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None) if self._deferred else self._codegen

    def add_ir_module(self, module: Any) -> None:
        self._wrapped |= module.name == "wrapper"
        self._final_module.link_in(llvm.parse_assembly(normalize_ir_text(str(module))))

    def finalize(self) -> None:
        self._deferred = self._finalized = not self._wrapped
        if self._wrapped:
            self._link_callees(self._final_module).verify()
            self._optimize_final_module()
            self._finalize_final_module()

    def get_pointer_to_function(self, name: str) -> Any:
        self._ensure_finalized()
        return 0 if self._deferred else super().get_pointer_to_function(name)

    def _get_module_for_linking(self) -> Any:
        """For other people's code, which shares numba's own helpers with ours."""
        if self._deferred and self._shared_module is None:
            self._shared_module = self._link_callees(self._final_module.clone(), "linkonce_odr")
        return super()._get_module_for_linking()

    def _link_callees(self, module: Any, own_linkage: str = "external") -> Any:
        """Add each once, as a private function, from which LLVM can drop unused arguments."""
        own, deferring, finished = _definitions(module), [self], {}
        for library in deferring:
            for callee in library._linking_libraries:
                if not getattr(callee, "_deferred", False):
                    finished[callee] = callee._get_module_for_linking()
                elif callee not in deferring:
                    deferring.append(callee)
                    module.link_in(callee._final_module, preserve=True)
        private = _definitions(module) - own
        for other in finished.values():
            module.link_in(other, preserve=True)
        for name in own | private:
            module.get_function(name).linkage = own_linkage if name in own else "internal"
        return module

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(3)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        tuning.loop_unrolling = tuning.loop_interleaving = self.unroll
        # Reference counts are pruned first, or they would keep loops from vectorising.
        first, second = (llvm.create_pass_builder(self._codegen._tm, tuning) for _ in range(2))
        passes = llvm.create_new_module_pass_manager()
        for name in _TIDYING:
            getattr(passes, f"add_{name}_pass")()
        for manager, builder in ((passes, first), (second.getModulePassManager(), second)):
            manager.add_refprune_pass()
            manager.run(self._final_module, builder)


def _definitions(module: Any) -> set[str]:
    defined = (function for function in module.functions if not function.is_declaration)
    return {function.name for function in defined if function.linkage.name == "external"}


class _KernelCache:
    """What numba asks before and after it compiles. A file is a checksum and then the code."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    @property
    def cache_path(self) -> Path:
        return Path(numba.config.CACHE_DIR or user_cache_path()) / "ogive"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel, or None to have numba compile it."""
        # Numba's cache imports the whole compiler here, which is a quarter of a short command.
        rtsys.initialize(context)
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
        content = serialize.dumps(compiled._reduce())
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
        processor = context.codegen().magic_tuple()
        key = _digest((_VERSIONS, processor, self._kernel, self._kernel.unroll, signature))
        return self.cache_path / f"{self._kernel.__name__}-{key[:32]}.bin"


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
