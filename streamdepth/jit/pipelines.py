"""numba's compiler without the steps that our kernels do not need, so that a first run is short."""

import operator
from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler, compiler_machinery, ir, ir_utils, untyped_passes
from numba.cpython.builtins import cast_int, do_minmax
from numba.extending import intrinsic

# A kernel that allocates nothing has no closures, array expressions or unrolled loops.
_IDLE_PASSES = {
    "dead_branch_prune",
    "find_literally",
    "inline_closure_likes",
    "inline_inlinables",
    "inline_overloads",
    "ir_legalization",  # It marks where to free each variable.
    "literal_unroll",
    "LiteralPropagation",
    "make_function_op_code_to_jit_function",
    "nopython_rewrites",
    "Rewrite dynamic raises",
    "with_lifting",
}


def _extreme(comparison: Any) -> Any:
    @intrinsic
    def choose(typing: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return do_minmax(context, builder, signature.args, values, comparison)

        return typing.unify_types(a, b)(a, b), generate

    return choose


_DIRECT = {(max, 2): _extreme(operator.gt), (min, 2): _extreme(operator.lt), (int, 1): cast_int}


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _DirectBuiltins(compiler_machinery.FunctionPass):
    """numba would compile `max`, `min` and `int` as whole functions, for each mix of types."""

    _name = "direct_builtins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                called = ir_utils.guard(ir_utils.get_definition, state.func_ir, call.func)
                if isinstance(called, ir.Global) and called.name in ("max", "min", "int"):
                    called.value = _DIRECT.get((called.value, len(call.args)), called.value)
        return True


class _PartLibrary(codegen.JITCodeLibrary):
    """Code that is only linked into a whole kernel, which optimises it and makes machine code."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def finalize(self) -> None:
        """numba would copy into each part all that it calls, and so on for every caller."""
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _get_module_for_linking(self) -> Any:
        module = super()._get_module_for_linking().clone()
        # Callers come first, as the linker drops what nothing calls yet.
        for library in reversed(list(_called_by(self, {}))[:-1]):
            own = codegen.JITCodeLibrary._get_module_for_linking(library)
            module.link_in(own, preserve=True)
        return module


def _called_by(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    """The library and all that it needs, each after those that it calls."""
    if library not in found:
        for needed in library._linking_libraries if isinstance(library, _PartLibrary) else ():
            _called_by(needed, found)
        found[library] = None
    return found


class _WholeLibrary(codegen.JITCodeLibrary):
    """Optimised once, where numba would do it twice."""

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class WholeCompiler(compiler.Compiler):
    """For a kernel that Python calls."""

    def define_pipelines(self) -> list[Any]:
        (manager,) = super().define_pipelines()
        manager.add_pass_after(_DirectBuiltins, untyped_passes.IRProcessing)
        if not self.state.flags.nrt:
            manager.passes = [step for step in manager.passes if step[0].name() not in _IDLE_PASSES]
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self._library(function.__name__)
        return super().compile_extra(function)

    def _library(self, name: str) -> Any:
        library = _WholeLibrary(self.state.targetctx.codegen(), name)
        library.enable_object_caching()
        return library


class PartCompiler(WholeCompiler):
    """For a kernel that other kernels call."""

    def _library(self, name: str) -> Any:
        return _PartLibrary(self.state.targetctx.codegen(), name)
