"""Integrals and sums in stand-alone Python, for those that the plan has no table or fixed rule for.

SciPy integrates between cuts. They lie where a linear part of the integrand vanishes, and where the terms of
any sum in it take over from each other or their ratio turns, which finds each component of a mixture.
"""

from __future__ import annotations

from itertools import combinations

import sympy as sp

from jeffreys_sym.codegen.python_printers import ArrayPrinter
from jeffreys_sym.errors import Advice, UnsupportedError
from jeffreys_sym.numerics.graph import Graph, Node
from jeffreys_sym.numerics.plan.lowering import Lowering
from jeffreys_sym.numerics.plan.regrouping import subexpressions
from jeffreys_sym.numerics.plan.rule_integrands import switches

HELPERS = {
    "each": '''
        def $each(rule, integrand, places, log_ratios, *arguments):
            """The value, error and log scale of an integral or sum at each point."""
            arguments = np.broadcast_arrays(*arguments)
            found = np.full((3, *arguments[0].shape), np.nan)
            for index in np.ndindex(arguments[0].shape):
                point = [a[index] for a in arguments]
                if not np.isnan(point).any():
                    low, high, *cuts = places(*point)
                    cuts = [low, *sorted({c for c in (0.0, *cuts) if low < c < high}), high]
                    cuts = $with_turns(lambda x: log_ratios(x, *point), cuts) if low < high else cuts
                    value, error, size = rule(lambda x: integrand(x, *point) + np.zeros_like(x), cuts)
                    # A zero that stays when the arguments move is mass that we did not find.
                    if size == 0 and low < high:
                        moved = [p + (abs(p) + 1e-3) / (100 + k) for k, p in enumerate(point)]
                        near = $peak(lambda x: integrand(x, *moved) + np.zeros_like(x), *cuts[-2:])
                        error = 0 if near[0] else np.inf
                    if not error <= 1e-9 * size:
                        raise ArithmeticError(f"An integral or sum did not converge at {point}.")
                    found[(slice(None), *index)] = value, error, 0
            return found
        ''',
    "grid": '''
        def $grid(low, high, reach):
            """Rising points, evenly spaced in the log of their distance from the nearer end."""
            steps = np.exp(np.linspace(-reach, reach, 20 * reach + 1))
            if np.isfinite(high - low):
                return low + (high - low) * steps / (1 + steps)
            return low + steps if np.isfinite(low) else high - steps[::-1]
        ''',
    "with_turns": '''
        def $with_turns(log_ratios, cuts):
            """The cuts, and the places at which one of the log ratios turns or crosses 0."""

            def heights(x):
                ratios = np.array([ratio + 0 * x for ratio in log_ratios(x)]).reshape(-1, *x.shape)
                return np.concatenate([ratios, -ratios, -np.abs(ratios)])

            x = np.unique(np.concatenate([$grid(low, high, 100) for low, high in zip(cuts, cuts[1:])]))
            table = heights(x)
            rise, fall = table[:, 1:-1] - table[:, :-2], table[:, 1:-1] - table[:, 2:]
            is_top = (rise > 0) & (fall >= 0) & (rise + fall > 1e-6 * (1 + np.abs(table[:, 1:-1])))
            which, place = np.nonzero(is_top & np.isfinite(rise + fall))
            left, right, each = x[place], x[place + 2], np.arange(len(place))
            for _ in range(12 if len(place) else 0):
                trials = np.linspace(left, right, 33, axis=-1)
                best = 1 + np.nan_to_num(heights(trials)[which, each, 1:-1], nan=-np.inf).argmax(axis=-1)
                left, right = trials[each, best - 1], trials[each, best + 1]
            for new in left:
                if np.all(np.abs(np.subtract(cuts, new)) > 1e-9 * abs(new)):
                    cuts = sorted([*cuts, new])
            return cuts
        ''',
    "peak": '''
        def $peak(f, low, high):
            """The most mass on a log scale from the nearer end, its place, and its distance."""
            x = $grid(low, high, 30)
            distance = np.minimum(x - low, high - x)
            mass = np.nan_to_num(np.abs(f(x)) * distance, posinf=0)
            return mass.max(), x[mass.argmax()], distance[mass.argmax()]
        ''',
    "integral": '''
        def $integral(f, cuts):
            """Two subdivisions must converge and agree."""
            totals, peaks = [], [$peak(f, low, high) for low, high in zip(cuts, cuts[1:])]
            size, _, unit = max(peaks)
            for shares in ([0.0], [-0.3, 0.02, 0.4]):
                inner = [x + share * distance for mass, x, distance in peaks if mass for share in shares]
                edges = np.unique([*cuts, *inner])
                found = integrate.tanhsinh(
                    lambda u: f(u * unit) * unit, edges[:-1] / unit, edges[1:] / unit,
                    rtol=1e-13, atol=1e-15 * size + 1e-320, minlevel=4,
                )
                totals.append((found.integral.sum(), found.error.sum(), np.abs(found.integral).sum()))
            (first, _, _), (value, error, size) = totals
            return value, error + abs(value - first) + 1e-15 * size, size
        ''',
    "series": '''
        def $series(f, cuts):
            """Terms are added until they have all been, or the last peak is past and they are negligible."""
            low, high = cuts[0], cuts[-1]
            if not np.isfinite(low):
                return np.nan, np.nan, np.nan
            peaks = [$peak(lambda k: f(np.round(k)), start, end) for start, end in zip(cuts, cuts[1:])]
            past = max((x for mass, x, _ in peaks if mass > 1e-13 * max(peaks)[0]), default=low)
            value = size = 0.0
            for doubling in range(6, 23):
                terms = f(np.arange(low, min(low + 2**doubling, high + 1)))
                value, size, low = value + terms.sum(), size + np.abs(terms).sum(), low + len(terms)
                if low > high or (low > 2 * past and np.abs(terms).sum() <= 1e-13 * size):
                    return value, 1e-14 * size + (np.abs(terms).sum() if low <= high else 0), size
            return value, np.inf, size
        ''',
}


def template(printer: ArrayPrinter, node: Node) -> str:
    """Define the functions that describe a "quadrature" node's integral, and give the template of its call."""
    expr, symbols = node.data
    x, low, high = expr.limits[-1]
    body = expr.func(expr.function, *expr.limits[:-1]) if expr.limits[:-1] else expr.function
    corners = [c for c in switches(body) if c.has(x) and c.free_symbols <= body.free_symbols]
    if any(not corner.is_polynomial(x) or corner.diff(x).has(x) for corner in corners):
        raise UnsupportedError(
            f"Stand-alone source cannot find the corners of {expr}.",
            Advice("Use to_numpy().", "Use --format text, or the library."),
        )
    graph = Graph()
    inputs = [graph.leaf("input", k, (arg.low, arg.high)) for k, arg in enumerate(node.args)]
    given = dict(zip(symbols, inputs, strict=False))
    places = list(map(Lowering(graph, given), (low, high, *_linear_zeros(body, x, corners))))
    variable = graph.leaf("input", -1, (places[0].low, places[1].high))
    lower = Lowering(graph, {**given, x: variable})
    parameters = {leaf: f"p{k}" for k, leaf in enumerate(inputs, 1)}

    def defined(role: str, names: dict[Node, str], outputs: list[Node], form: str) -> str:
        name = printer.reserve((node, role), role)
        lines, results = printer.body(names, outputs)
        printer.definitions[node, role] = printer.define(
            name, list(names.values()), lines, form.format(", ".join(results))
        )
        return name

    functions = [
        defined("integrand", {variable: "x", **parameters}, [lower(body)], "{}"),
        defined("places", parameters, places, "[{}]"),
        defined("log_ratios", {variable: "x", **parameters}, _log_ratios(lower, body, x), "[{}]"),
    ]
    rule = "$series" if isinstance(expr, sp.Sum) else "$integral"
    return printer.with_helpers(f"$each({rule}, {', '.join(functions)}, {{all}})")


def _linear_zeros(body: sp.Expr, x: sp.Symbol, corners: list[sp.Expr]) -> list[sp.Expr]:
    """Where a linear part of the integrand vanishes: the likely places of its corners and peaks."""
    parts = [e for e in sp.preorder_traversal(body) if e.is_Add and e.free_symbols <= body.free_symbols]
    parts += [e.diff(x) for e in parts if e.is_polynomial(x)]  # the vertex of a parabola
    lines = [
        (e, e.diff(x)) for e in dict.fromkeys(parts + corners) if not e.has(sp.Function) or e.is_polynomial(x)
    ]
    zeros = [-e.xreplace({x: sp.S.Zero}) / slope for e, slope in lines if slope != 0 and not slope.has(x)]
    return list(dict.fromkeys(zeros))


def _log_ratios(lower: Lowering, body: sp.Expr, x: sp.Symbol) -> list[Node]:
    """log |a/b| for each two terms of each sum, in a form that does not underflow far from a peak."""
    ratios = []
    for part in subexpressions(body):
        is_plain = part.free_symbols <= body.free_symbols and not part.has(sp.Integral, sp.Sum)
        if (
            part.is_Add
            and is_plain
            and part.has(x)
            and not (part.is_polynomial(x) and sp.degree(part, x) == 1)
        ):
            constant, moving = part.as_independent(x, as_Add=True)
            terms = [lower.scaled(term) for term in (constant, *sp.Add.make_args(moving)) if term != 0]
            for a, b in combinations(terms, 2):
                sizes = [lower.graph("log", abs(term.mantissa)) for term in (a, b)]
                ratios.append(sizes[0] - sizes[1] + lower(a.exponent - b.exponent))
    return list(dict.fromkeys(ratios))
