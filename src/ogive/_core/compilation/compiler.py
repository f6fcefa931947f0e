"""A kernel and its callees, compiled as one unit.

Numba would optimise each callee, wrap it for Python and emit its machine code, and then do the
first and last again within each caller. These subclasses leave all that to the outermost.
"""

import gc
import operator
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import find_const, guard
from numba.core.registry import CPUDispatcher
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes, IRProcessing

from ogive._core.compilation.cache import KernelCache

#: Options of `numba.njit` that its manual leaves out.
NO_C_WRAPPER = {"no_cfunc_wrapper": True}
REFERENCE_COUNTS, NO_REFERENCE_COUNTS = {"_nrt": True}, {"_nrt": False}

#: LLVM's passes after which reference counts can be pruned, so that loops vectorise.
_TIDYING = "sroa", "simplify_cfg", "always_inliner", "sroa", "instruction_combine", "simplify_cfg"
#: Basic blocks. LLVM would inline any private function with one caller, and optimise it again.
_MOST_INLINED = 100


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """`numba.njit`, cached. Where another kernel calls it, it is compiled as part of that one."""

    def __init__(self, function: Any, unroll: bool = False, **options: Any) -> None:
        compiler = partial(_Compiler, partial(_KernelLibrary, unroll))
        super().__init__(function, {}, options | {"nopython": True}, compiler)
        self.unroll, self._cache = unroll, KernelCache(self)

    def compile(self, signature: Any) -> Any:
        # The compiler makes so many objects that collecting them would take a tenth of its time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            if collecting:
                gc.enable()

    @cached_property
    def _numba_type_(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        callee = _Callee(self.py_func, {}, options, partial(_Compiler, _CalleeLibrary))
        self._callee = callee  # The type refers to it only weakly.
        return numba.types.Dispatcher(callee)


class _Callee(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile it again for each constant that it is given, such as a first 0."""
        return super().get_call_template(tuple(map(numba.types.unliteral, arguments)), keywords)


class _Compiler(Compiler):  # type: ignore[misc]
    def __init__(self, library: Any, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = library(self.state.targetctx.codegen(), "ogive")

    def define_pipelines(self) -> Any:
        # What callees inherit from this function. Numba's helpers, such as `min`, are compiled
        # again for each variant of it.
        inherited = ConfigStack.top_or_none()
        inherited.forceinline, inherited.no_cpython_wrapper = False, True
        [pipeline] = super().define_pipelines()
        if not self.state.flags.nrt:  # A leaf has no array expression or comprehension to rewrite.
            needless = InlineClosureLikes, NopythonRewrites
            pipeline.passes = [each for each in pipeline.passes if each[0] not in needless]
        pipeline.add_pass_after(_Squares, IRProcessing)
        pipeline.finalize()
        return [pipeline]


@register_pass(mutates_CFG=False, analysis_only=False)
class _Squares(FunctionPass):  # type: ignore[misc]
    """Make `x ** 2` a product. Numba makes it a loop, which keeps others from vectorising."""

    _name = "ogive_squares"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for power in block.find_exprs("binop"):
                exponent = power.fn is operator.pow and guard(find_const, state.func_ir, power.rhs)
                if type(exponent) is int and exponent == 2:
                    power.fn, power.rhs = operator.mul, power.lhs
        return True


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _link_callees(self, module: Any, own_linkage: str) -> Any:
        """Add each once, as a private function, from which LLVM can drop unused arguments."""
        own, ours, helpers = _definitions(module), [self], {}
        for library in ours:
            for callee in library._linking_libraries:
                if not isinstance(callee, _CalleeLibrary):
                    helpers[callee] = callee._get_module_for_linking()
                elif callee not in ours:
                    ours.append(callee)
                    module.link_in(callee._final_module, preserve=True)
        for helper in helpers.values():
            module.link_in(helper, preserve=True)
        for name in _definitions(module):
            function = module.get_function(name)
            function.linkage = own_linkage if name in own else "internal"
            is_forced = any(b"alwaysinline" in each for each in function.attributes)
            if len(list(function.blocks)) > _MOST_INLINED and not is_forced:
                function.add_function_attribute("noinline")
        return module


class _CalleeLibrary(_Library):
    """Code that is only ever linked into a caller's."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _get_module_for_linking(self) -> Any:
        """For a caller that plain `numba.njit` compiles."""
        return self._link_callees(self._final_module.clone(), "linkonce_odr")


class _KernelLibrary(_Library):
    """Code that Python calls."""

    def __init__(self, unroll: bool, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.enable_object_caching()
        self._unroll = unroll

    def finalize(self) -> None:
        self._link_callees(self._final_module, "external").verify()
        self._optimize_final_module()
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        """What is cached beside the machine code. Nothing links to it, so names are enough."""
        names = sorted(_definitions(self._final_module))
        return llvm.parse_assembly("".join(f'@"{name}" = global i8 0\n' for name in names))

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(3)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        tuning.loop_unrolling = tuning.loop_interleaving = self._unroll
        first, second = (llvm.create_pass_builder(self._codegen._tm, tuning) for _ in range(2))
        tidying = llvm.create_new_module_pass_manager()
        for name in _TIDYING:
            getattr(tidying, f"add_{name}_pass")()
        for passes, builder in ((tidying, first), (second.getModulePassManager(), second)):
            passes.add_refprune_pass()
            passes.run(self._final_module, builder)


def _definitions(module: Any) -> set[str]:
    defined = (function for function in module.functions if not function.is_declaration)
    return {function.name for function in defined if function.linkage.name == "external"}
