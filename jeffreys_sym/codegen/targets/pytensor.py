"""A function of PyTensor's variables, as PyMC needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from jeffreys_sym.codegen.arguments import as_floats, length_advice
from jeffreys_sym.codegen.tracing import Traced, TracedPrinter, not_installed
from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array


def to_pytensor(spec: Spec) -> Callable[..., Any]:
    """A function from tensor variables or numbers to a tensor variable."""
    return PyTensorFunction(spec)


class PyTensorPrinter(TracedPrinter):
    """`_float` makes a float64 tensor, where PyTensor might choose float32 for a number that allows it."""

    language = "PyTensor"
    key = "pytensor"
    constants: ClassVar = {word: f"float({word!r})" for word in ("inf", "-inf", "nan")}
    templates: ClassVar = {
        **TracedPrinter.templates,
        **{op: f"np.{op}(_constant({{}}), _constant({{}}))" for op in ("lt", "le", "eq")},
        "not": "np.eq({}, 0)",
        "where": "np.switch({}, _float({}), _float({}))",
        "pow": "np.pow({all})",
        "exact": "_constant({})",
        "count": "_float({}.shape[-1])",
        "array": "_float({})",
        "float": "_float({})",
        "new axis": "_float({})[..., None]",
    }
    helpers: ClassVar = {
        **TracedPrinter.helpers,
        # One tensor operation: forty scalar ones would each be rewritten, differentiated and compiled.
        "horner": """
            def $horner(x, coefficients):
                return $polynomial(x, _float(coefficients[::-1]))
            """,
        # The powers 0 and 1 stand apart, since the general rule for a power has no derivative for them at 0.
        "polynomial": """
            def $polynomial(x, coefficients):
                size = coefficients.type.shape[-1]
                if size == 1:
                    return coefficients[..., 0]
                higher = coefficients[..., 2:] * _float(x)[..., None] ** _float(range(2, size))
                return coefficients[..., 0] + (coefficients[..., 1] * x + np.sum(higher, axis=-1))
            """,
        "is_near_top": """
            def $is_near_top(values):
                return np.ge(_constant(values), np.max(_constant(values), axis=-1, keepdims=True) - 1)
            """,
    }


class PyTensorFunction(Traced):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        try:
            import pytensor.tensor as pt

            from jeffreys_sym.codegen.targets.pytensor_constants import without_gradient
        except ImportError:
            raise not_installed("pytensor") from None
        self._pt = pt
        tools = {"_float": self._tensor, "_constant": lambda x: without_gradient(self._tensor(x))}
        self._function = self._compile(PyTensorPrinter(), {"np": pt, "special": pt, **tools})

    def _tensor(self, value: Any) -> Any:
        is_tensor = isinstance(value, self._pt.Variable)
        return self._pt.as_tensor(value if is_tensor else np.asarray(value, dtype=float)).astype("float64")

    def _concrete(self, value: Any, name: str) -> Array | None:
        """The numbers in an argument, unless they are given or can be changed later."""
        if isinstance(value, self._pt.TensorConstant):
            return as_floats(value.data, name)
        return None if isinstance(value, self._pt.Variable) else as_floats(value, name)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        values = self._bind(args, keywords)
        concrete = list(map(self._concrete, values, self.names))
        tensors = [self._tensor(value if a is None else a) for value, a in zip(values, concrete, strict=True)]
        columns = [k for k, varies in enumerate(self._varies) if varies and tensors[k].ndim]
        for k in columns:
            self._refuse_upright(self.names[k], tensors[k].type.shape)
        lengths = {planning.stated_length(self.spec), *(tensors[k].type.shape[-1] for k in columns)} - {None}
        if self.spec.observations and (len(lengths) > 1 or 0 in lengths or not columns):
            raise InputError(f"{length_advice(self.spec, self.names)}.")
        self._check_data(concrete)
        for k in (k for k, varies in enumerate(self._varies) if varies):
            if k not in columns:
                tensors[k] = self._pt.alloc(tensors[k], tensors[columns[0]].shape[-1])
            elif lengths:  # a length that is not known yet is checked when the graph runs
                tensors[k] = self._pt.specify_shape(tensors[k], [*[None] * (tensors[k].ndim - 1), *lengths])
        return self._tensor(self._function(*tensors))
