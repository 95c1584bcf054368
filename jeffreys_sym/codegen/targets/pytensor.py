"""A function of PyTensor's variables, as PyMC needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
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


def imported_pytensor() -> Any:
    """The module `pytensor.tensor`."""
    try:
        import pytensor.tensor as pt
    except ImportError:
        raise not_installed("pytensor") from None
    return pt


def as_tensor(value: Any) -> Any:
    """A variable, or numbers, as a float64 tensor."""
    pt = imported_pytensor()
    is_tensor = isinstance(value, pt.Variable)
    return pt.as_tensor(value if is_tensor else np.asarray(value, dtype=float)).astype("float64")


def as_constant(value: Any) -> Any:
    """A float64 tensor through which no gradient passes."""
    from jeffreys_sym.codegen.targets.pytensor_constants import without_gradient

    return without_gradient(as_tensor(value))


def pytensor_arguments(values: Sequence[Any], names: Sequence[str]) -> tuple[list[Array | None], list[Any]]:
    """The numbers in each argument, or `None` if they are given or can be changed later; and each as a tensor."""
    pt, concrete, tensors = imported_pytensor(), list[Array | None](), []
    for value, name in zip(values, names, strict=True):
        if isinstance(value, list | tuple) and any(isinstance(entry, pt.Variable) for entry in value):
            value = pt.stack(value)
        elif isinstance(value, pt.TensorConstant):
            value = value.data
        concrete.append(None if isinstance(value, pt.Variable) else as_floats(value, name))
        tensors.append(as_tensor(value if concrete[-1] is None else concrete[-1]))
    return concrete, tensors


class PyTensorFunction(Traced):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._pt = pt = imported_pytensor()
        tools = {"np": pt, "special": pt, "_float": as_tensor, "_constant": as_constant}
        self._function = self._compile(PyTensorPrinter(), tools)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        concrete, tensors = pytensor_arguments(self._bind(args, keywords), self.names)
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
        return as_tensor(self._function(*tensors))
