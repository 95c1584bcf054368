"""A function for JAX's `jit`, `grad` and `vmap`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy

from jeffreys_sym.codegen.arguments import as_floats
from jeffreys_sym.codegen.branch_printing import Side
from jeffreys_sym.codegen.precedence import Code
from jeffreys_sym.codegen.printer import Block
from jeffreys_sym.codegen.python_printers import python_function
from jeffreys_sym.codegen.tracing import Traced, TracedPrinter, not_installed
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array


def to_jax(spec: Spec) -> Callable[..., Any]:
    """A function of JAX arrays. JAX must be in 64-bit mode when it is called."""
    return JaxFunction(spec)


class JaxPrinter(TracedPrinter):
    language = "JAX"
    key = "jax"
    skips_rules = True
    templates: ClassVar = {
        **TracedPrinter.templates,
        **{op: f"$unfused(np.{op}, {{}})" for op in ("log", "log1p", "expm1")},
        "exact": "jax.lax.stop_gradient({})",
        # Tables are made at export, when JAX may still be in float32.
        "array": "numpy.array({})",
    }

    helpers: ClassVar = {
        **TracedPrinter.helpers,
        # Inside a sum of some thousands of terms, jaxlib 0.10.2 takes two calls of one of these functions for the same
        # call, whatever their arguments. A choice between values keeps a call out of that part of the compiler.
        "unfused": """
            def $unfused(function, x):
                return np.where(np.isnan(x), x, function(x))
            """,
        # Without the checkpoint, each gradient would fill arrays for all that the skipped side might store.
        "if_any": """
            def $if_any(mask, side):
                side = jax.jit(jax.checkpoint(side))
                return jax.lax.cond(np.any(mask), side, lambda: [np.zeros(x.shape) for x in jax.eval_shape(side)])
            """,
    }

    def is_worth_skipping(self, condition: Node, work: set[Node]) -> bool:
        """A fixed rule costs a hundred times the table that it backs up. Under `vmap` it is run all the same."""
        return self.names.role(condition) is None and any(node.op == "loop" for node in work)

    def skipping(
        self, block: Block, side: Side, condition: Code, taken: bool, roots: Sequence[Node]
    ) -> list[Code]:
        function, names = self.names.new("side"), list(map(self.variable, roots))
        results = ", ".join(f"np.asarray({code.text}, dtype=float)" for code in side[1])
        block.lines += python_function(function, [], side[0].lines, f"[{results}]").splitlines()
        mask = condition.text if taken else f"np.logical_not({condition.text})"
        block.lines.append(self.with_helpers(f"[{', '.join(names)}] = $if_any({mask}, {function})"))
        return list(map(Code, names))

    def define(self, name: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
        """Under `jit`, a function is traced and differentiated once, however often it is called."""
        return "@jax.jit\n" + super().define(name, parameters, lines, result)

    def constant_array(self, name: str, values: Array) -> str:
        return f"np.asarray({super().constant_array(name, values)})"


def imported_jax() -> Any:
    try:
        import jax
        import jax.scipy.special
    except ImportError:
        raise not_installed("jax") from None
    return jax


def require_float64(jax: Any) -> None:
    if not jax.config.jax_enable_x64:
        raise UnsupportedError(
            "JAX is in float32, which is too coarse for these formulas.",
            'Call jax.config.update("jax_enable_x64", True) at the start of the program.',
        )


def jax_arguments(
    jax: Any, values: Sequence[Any], names: Sequence[str]
) -> tuple[list[Array | None], list[Any]]:
    """The numbers in each argument, or `None` if it is traced; and each as a float64 array."""
    require_float64(jax)

    def is_traced(value: Any) -> bool:
        return (
            any(map(is_traced, value))
            if isinstance(value, list | tuple)
            else isinstance(value, jax.core.Tracer)
        )

    concrete = [None if is_traced(x) else as_floats(x, name) for x, name in zip(values, names, strict=True)]
    pairs = zip(values, concrete, strict=True)
    return concrete, [jax.numpy.asarray(x, dtype="float64") if array is None else array for x, array in pairs]


class JaxFunction(Traced):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        jax = imported_jax()
        modules = {"np": jax.numpy, "special": jax.scipy.special, "jax": jax, "numpy": numpy}
        self._jax, self._function = jax, self._compile(JaxPrinter(), modules)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        concrete, arrays = jax_arguments(self._jax, self._bind(args, keywords), self.names)
        _, count = self._sizes([array.shape for array in arrays])
        self._check_data(concrete)
        described = zip(arrays, self._varies, strict=True)
        return self._function(
            *(self._jax.numpy.full(count, a) if varies and not a.ndim else a for a, varies in described)
        )
