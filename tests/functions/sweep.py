"""Every special function on a grid of arguments, with its value and gradient from FLINT at a high precision.

A function that overflows is swept through its log. The grids hold each place where a routine changes branch,
with the floats on both sides of it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from flint import acb, arb

from jeffreys_sym import Formula
from jeffreys_sym.numerics.precision import precision

BITS = 400


@dataclass(frozen=True)
class Case:
    text: str
    ranges: str
    exact: Callable
    points: tuple

    @cached_property
    def formula(self):
        return Formula(self.text, self.ranges)

    @cached_property
    def columns(self):
        return [np.array(column, dtype=float) for column in zip(*self.points, strict=True)]

    @cached_property
    def expected(self):
        """A row for each point: the value, and then the derivative by each argument."""
        return np.array([value_and_gradient(self.exact, point) for point in self.points])

    def check(self, values, gradients=None, tolerance=1e-9):
        """A log counts in absolute terms below 1. A slope does so below what moves the value by its tolerance."""
        size = np.maximum(np.abs(self.expected[:, 0]), self.text.startswith("log"))
        self._compare("value", np.asarray(values, dtype=float), self.expected[:, 0], tolerance * size)
        for k, found in enumerate(() if gradients is None else gradients):
            expected, reach = self.expected[:, k + 1], np.abs(self.columns[k])
            allowed = 1e-7 * np.abs(expected) + 1e-10 * size / np.where(reach == 0, 1, reach)
            self._compare(f"slope {k}", np.asarray(found, dtype=float), expected, allowed)

    def check_gradient_formula(self, gradients):
        """A row for each point. Source code promises 1e-6 of a slope, or of 1 if that is larger."""
        for k, found in enumerate(np.reshape(gradients, (len(self.points), -1)).T):
            expected = self.expected[:, k + 1]
            self._compare(f"slope {k}", found, expected, 1e-6 * np.maximum(np.abs(expected), 1))

    def only(self, is_kept):
        return replace(self, points=tuple(point for point in self.points if is_kept(*point)))

    def _compare(self, what, found, expected, allowed):
        wrong = np.flatnonzero(~(np.abs(found - expected) <= allowed))
        assert not wrong.size, (self.text, what, [(self.points[k], found[k], expected[k]) for k in wrong[:4]])


def value_and_gradient(function, point):
    for bits in (BITS, 4 * BITS, 16 * BITS):
        with precision(bits):
            centre = list(map(arb, point))
            found = [function(*centre)]
            for k, x in enumerate(centre):
                step = (abs(x) if point[k] else 1) * arb(2) ** -64
                ahead, behind = (function(*centre[:k], x + h, *centre[k + 1 :]) for h in (step, -step))
                found.append((ahead - behind) / (2 * step))
        if all(v.rel_accuracy_bits() > 60 or abs(v) < 1e-100 * min(abs(found[0]), 1) for v in found):
            break
    assert all(v.is_finite() for v in found), point
    return [0.0 if abs(v) < 1e-35 and 0 in point else float(v) for v in found]


def decades(low, high, count=9):
    return list(np.geomspace(1.1 * 10.0**low, 0.9 * 10.0**high, count))


def around(*places):
    return [x for place in places for x in (np.nextafter(place, -np.inf), place, np.nextafter(place, np.inf))]


def both_signs(values):
    return [*values, *(-x for x in values)]


def singles(*groups):
    return tuple((float(x),) for group in groups for x in group)


def lower_gamma(a, x):
    direct = x.gamma_lower(a) if x < a / 2 or a < 100 else arb.nan()
    return direct if direct.rel_accuracy_bits() > 200 else a.gamma() - x.gamma_upper(a)


def log_beta_share(a, b, x):
    """FLINT takes seconds at large shapes, where the series in x has only positive terms."""
    if a < 1e3:
        return x.beta_lower(a, b, 1).log()
    series = acb(x).hypgeom([a + b, 1], [a + 1], n=12_000).real / a
    return series.log() + a * x.log() + b * (1 - x).log() + (a + b).lgamma() - a.lgamma() - b.lgamma()


def by_shape(function, order):
    def derivative(a, x):
        step = a * arb(2) ** -48
        values = (function(a + (order - 2 * k) * step, x) for k in range(order + 1))
        return sum((-1) ** k * math.comb(order, k) * v for k, v in enumerate(values)) / (2 * step) ** order

    return derivative


def gamma_points(shapes):
    points = [(a, x) for a in (0.003, 0.1, 2.5, 200) for x in (1e-30, 1e-3, 1, 30, 900)]
    for a in shapes:
        points += [(a, a + k * math.sqrt(a)) for k in (-4.6, -0.3, 0, 1, 7) if a + k * math.sqrt(a) > 0]
    points += [(2e3, 700), (300, 20)]  # the lower tail is summed in balls
    for a in (0.05, 0.7, 30):  # the median, where the other tail is integrated
        points += [(a, x) for x in around(2 ** (-1 / a) * (a + 0.5))]
    points += [(20, x) for x in around(10, 30)] + [(0.2, x) for x in around(math.exp(-1), math.exp(-30))]
    return tuple(points)


def beta_points():
    points = []
    for a, b in [(0.01, 0.02), (0.5, 0.5), (1, 1), (2.5, 40), (300, 0.7), (10, 10), (400, 900)]:
        mean, spread = a / (a + b), math.sqrt(a * b / (a + b + 1)) / (a + b)
        ends = [mean + k * spread for k in (-5, -0.4, 0, 2)] + [1e-12, *around(0.5), 1 - 1e-9]
        points += [(a, b, x) for x in ends if 0 < x < 1]
    points += [(1e4, 3e4, 0.24), (1e5, 1e5, 0.4995)]
    return (*points, *((2, 3, x) for x in around(1 / (1 + math.exp(-3)))))


def bessel_points(orders):
    points = [(order, x) for order in orders for x in (1e-20, 0.02, 3, 39, 700, 3e9)]
    return (*points, *((24, x) for x in around(24, 32)), *((0.3, x) for x in around(2 / math.e)))


def polylog(n):
    points = singles(
        both_signs(decades(-12, -1, 3)), [0, 0.9, 1 - 1e-9, -1e3, -1e20], around(-2.5, -1, -0.4, 0.4)
    )
    return Case(f"polylog({n}, z)", "z < 1", lambda z: acb(z).polylog(n).real, points)


def fixed_order(letter, order):
    """Bessel's I, without its growth, or J. A whole order also takes negative arguments."""
    nu = float(eval(order))
    grid = [*decades(-9, 6), *around(4, 20 + nu**2 / 2)]
    grid, ranges = ([*both_signs(grid), 0], "x real") if nu % 1 == 0 else (grid, "x > 0")
    if letter == "j":
        return Case(f"besselj({order}, x)", ranges, lambda x: x.bessel_j(nu), singles(grid))
    grid = [x for x in grid if x]
    return Case(
        f"besseli({order}, x)*exp(-abs(x))", ranges, lambda x: x.bessel_i(nu) * (-abs(x)).exp(), singles(grid)
    )


def one(text, ranges, exact, *groups):
    return Case(text, ranges, exact, singles(*groups))


@cache
def cases():
    wide, ordinary = decades(-12, 12), [-7.3, -2.5, -0.01, 0.2, 3.1, 40]
    shapes = [0.5, 9.99, 10, 200, *around(2e3), 1e6 + 1, 1e8]
    euler = [(b, d) for b in (0.01, 0.5, 3, 80) for d in (0.02, 1, 45)]
    return [
        one("gamma(x)", "x real", arb.gamma, ordinary, [1e-9, -30.5, 160]),
        one("loggamma(x)", "x > 0", arb.lgamma, wide, [1, 2]),
        Case(
            "log(beta(a, b))",
            "a > 0, b > 0",
            lambda a, b: a.lgamma() + b.lgamma() - (a + b).lgamma(),
            tuple(euler),
        ),
        Case(
            "binomial(x + 3, x)*ff(x + 2, 2)",
            "x > 0",
            lambda x: (x + 1).rising(3) * (x + 1).rising(2) / 6,
            singles([0.1, 30]),
        ),
        one("harmonic(x)", "x > 0", lambda x: (x + 1).digamma() + arb.const_euler(), decades(-1, 9)),
        *(
            one(
                f"polygamma({n}, x)",
                "x real",
                lambda x, n=n: acb(x).polygamma(n).real,
                wide,
                [-7.3, -2.5, -0.01],
            )
            for n in (0, 1, 4)
        ),
        one("zeta(s)", "s > 1", arb.zeta, [1 + x for x in decades(-6, 1)]),
        Case(
            "zeta(s, a)",
            "s > -1, a > 0",
            arb.zeta,
            tuple((s, a) for s in (-0.5, 0.5, 1.01, 9) for a in (0.1, 3, 1e4)),
        ),
        one(
            "zeta_derivative(1, s, 1)",
            "s > 1",
            lambda s: by_shape(lambda s, _: s.zeta(), 1)(s, 0),
            [1.001, 2, 30],
        ),
        one("erf(x)", "x real", arb.erf, both_signs(decades(-20, 1)), [0]),
        one("log(erfc(x))", "x real", lambda x: x.erfc().log(), both_signs(decades(-3, 4)), [0], around(7)),
        one(
            "erfi(x)*exp(-x^2)",
            "x real",
            lambda x: x.erfi() * (-x * x).exp(),
            both_signs(decades(-9, 5)),
            [0],
            around(math.sqrt(40 / 0.75), 1e9),
        ),
        one(
            "erfinv(x)", "-1 < x < 1", arb.erfinv, both_signs([1e-20, 1e-3, 0.9, 1 - 1e-9, *around(0.5)]), [0]
        ),
        one(
            "qnorm(p)",
            "0 < p < 1",
            lambda p: -arb(2).sqrt() * (2 * p).erfcinv(),
            decades(-250, -1),
            [0.45, 0.55, 1 - 1e-12],
        ),
        Case(
            "log(gammainc(a, x))",
            "a > 0, x > 0",
            lambda a, x: (lower_gamma(a, x) / a.gamma()).log(),
            gamma_points(shapes),
        ),
        Case(
            "log(gammaincc(a, x))",
            "a > 0, x > 0",
            lambda a, x: (x.gamma_upper(a) / a.gamma()).log(),
            gamma_points(shapes),
        ),
        Case(
            "log(uppergamma(a, x))",
            "a real, x > 0",
            lambda a, x: x.gamma_upper(a).log(),
            tuple((a, x) for a in (-30.5, -1, -1e-3, 0, 1e-3, 4) for x in (1e-9, 0.4, 12, 1e4)),
        ),
        *(
            Case(
                f"{name}gamma_derivative({n}, a, x)/{name}gamma(a, x)",
                "a > 0, x > 0",
                lambda a, x, n=n, f=function: by_shape(f, n)(a, x) / f(a, x),
                gamma_points([3, 1e4]),
            )
            for name, function, n in (("upper", lambda a, x: x.gamma_upper(a), 1), ("lower", lower_gamma, 2))
        ),
        *(
            one(
                f"log(expint({n}, x))",
                "x > 0",
                lambda x, n=n: x.expint(n).log(),
                decades(-12, 4),
                around(1.5),
            )
            for n in (1, 3, 12)
        ),
        one(
            "Ei(x)*exp(-x)",
            "x real",
            lambda x: x.ei() * (-x).exp(),
            both_signs(decades(-9, 4)),
            around(-1.5, 42),
        ),
        Case(
            "log(betainc(a, b, x))",
            "a > 0, b > 0, 0 < x < 1",
            log_beta_share,
            beta_points(),
        ),
        Case(
            "log(betainc_regularized(a, b, x/2, x))",
            "a > 0, b > 0, 0 < x < 1",
            lambda a, b, x: (x.beta_lower(a, b, 1) - (x / 2).beta_lower(a, b, 1)).log(),
            tuple((a, b, x) for a, b in [(0.5, 2), (2, 60), (60, 2)] for x in (1e-3, 0.3, 0.99)),
        ),
        Case(
            "betainc(a, b, 0, x)",
            "a > 0, b real, 0 < x < 1",
            lambda a, b, x: x.beta_lower(a, b),
            tuple((a, b, x) for a in (0.3, 6) for b in (-2.5, 0.01, 3) for x in (1e-3, 0.5, 0.999)),
        ),
        *(fixed_order("i", order) for order in ("0", "1", "-1/4", "8")),
        *(fixed_order("j", order) for order in ("0", "1", "-1/4", "15/2")),
        Case(
            "log(besseli(v, x)*exp(-x))",
            "v > -1, x > 0",
            lambda v, x: x.bessel_i(v, scaled=True).log(),
            bessel_points([-0.9, 0, 0.5, 12.3, *around(100), 3000]),
        ),
        Case(
            "besseli(v, x)*exp(-x)",
            "v real, x > 0",
            lambda v, x: x.bessel_i(v, scaled=True),
            tuple((v, x) for v in (-7.3, -3, -1.5, *around(-0.5), 2) for x in (0.3, 1.5, 50)),
        ),
        Case(
            "log(besselk(v, x)*exp(x))",
            "v real, x > 0",
            lambda v, x: x.bessel_k(v, scaled=True).log(),
            bessel_points([-2.5, 0, 1e-3, 1, 12.3, *around(100), 3000]),
        ),
        *(
            Case(
                f"bessel{letter}(v, x)",
                "v real, x > 0",
                lambda v, x, f=function: f(x, v),
                tuple(
                    (v, x)
                    for v in (-12.3, -2.3, 0.1, 2, 30)
                    for x in (1e-6, 0.01, 3, 20, *around(25 + v * v / 8), 1e4)
                ),
            )
            for letter, function in (("j", arb.bessel_j), ("y", arb.bessel_y))
        ),
        *map(polylog, (1, 2, 3, 8)),
        Case(
            "log(hyp1f1(b, b + d, z))",
            "b > 0, d > 0, z real",
            lambda b, d, z: z.hypgeom_1f1(b, b + d).log(),
            tuple((*shapes, z) for shapes in euler for z in (-3e3, -2, 0, 30, 3e3)),
        ),
        Case(
            "log(hyp2f1(a, b, b + d, z))",
            "a real, b > 0, d > 0, z < 1",
            lambda a, b, d, z: z.hypgeom_2f1(a, b, b + d).log(),
            tuple(
                (a, *shapes, z)
                for a in (-3.3, 0.7, 25.1)
                for shapes in euler[::2]
                for z in (-1e6, 0, 0.5, 1 - 1e-7)
            ),
        ),
        Case(
            "hyp1f1(a, b, z)",
            "a real, b real, z real",
            lambda a, b, z: z.hypgeom_1f1(a, b),
            tuple(
                (a, b, z)
                for a, b in [(-2.5, 1.3), (-2, 1.3), (7, 2), (0.3, -1.5)]
                for z in (-3e3, -40, 0, 0.1, 200)
            ),
        ),
        Case(
            "hyp2f1(a, b, c, z)",
            "a real, b real, c real, z < 1",
            lambda a, b, c, z: z.hypgeom_2f1(a, b, c),
            tuple(
                (*p, z)
                for p in [(-2.5, 1.3, 0.4), (7, 2.2, 1.5), (0.3, 1, -1.5)]
                for z in (-40, -0.7, 0, 0.3, 0.97)
            ),
        ),
        *(
            one(
                f"elliptic_{kind}(m)",
                "m < 1",
                lambda m, f=function: f(acb(m)).real,
                [-1e9, -3, 0, 1e-4, 0.5, 1 - 1e-9],
            )
            for kind, function in (("k", acb.elliptic_k), ("e", acb.elliptic_e))
        ),
        one(
            "LambertW(z)", "z > -exp(-1)", arb.lambertw, decades(-20, 100), [-0.3678, -1e-9, 0], around(-0.25)
        ),
    ]
