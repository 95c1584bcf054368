"""Write catalogue.md and sympy-stats.md from what the engine derives, and api.md from the docstrings.

python docs/generate.py [--check] [catalogue] [sympy-stats] [api]
"""

import argparse
import difflib
import inspect
import re
import sys
from collections import Counter
from pathlib import Path

import sympy
from sympy.stats import crv_types, drv_types, frv_types, joint_rv_types

import jeffreys_sym as js
from jeffreys_sym.lines.fit import LineFit

LONGEST_METRIC = 900
NOTE = "`python docs/generate.py` writes this page. With `--check` it tells whether the page is current."


def row(*cells):
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def table(heading, rows):
    return [row(*heading), "|---" * len(heading) + "|", *(row(*cells) for cells in rows)]


def code(value):
    return f"`{value}`" if str(value) else ""


def cause(error):
    """The first sentence. The second is advice."""
    return str(error).partition(". ")[0].rstrip(".")


def display(formula):
    return ["```math", formula.latex(equation=True), "```", ""]


def entry(name):
    family, model = js.families.DECLARATIONS[name], js.families[name]
    ranges = [code(family.support), code(family.params), code(family.known or "")]
    lines = [f"## {name}", "", f"Parametrisation: {family.parametrisation}.", ""]
    lines += [*table(("Density", "Support", "Parameters", "Known"), [(code(family.density), *ranges)]), ""]
    try:
        metric, prior = model.fisher(), model.prior()
    except js.NonRegularError as error:
        return [*lines, f"{cause(error)}. The invariant I1 exists:", "", *display(model.i1())]
    if not metric.closed_form:
        symbols = list(model.params)
        pairs = [(i, k) for i in range(len(symbols)) for k in range(i, len(symbols))]
        left = [f"({symbols[i]}, {symbols[k]})" for i, k in pairs if not metric[i, k].closed_form]
        lines += [f"These entries of the metric stay exact integrals or sums: {', '.join(left)}.", ""]
    elif len(metric.latex()) > LONGEST_METRIC:
        lines += [f"The metric has a long closed form: see `js.families.{name}.fisher()`.", ""]
    else:
        lines += display(metric)
    return lines + (display(prior) if prior.closed_form else [])


def catalogue():
    names = sorted(js.families)
    return [
        "# Catalogue",
        "",
        f"The Fisher metric g and Jeffreys' prior π of the {len(names)} laws in `js.families`, each",
        "derived from the declaration beside it. The rows of g follow the order of the parameters.",
        NOTE,
        "",
        ", ".join(f"[{name}](#{name})" for name in names),
        "",
        *(line for name in names for line in entry(name)),
    ]


a, b, c, m, n, p, q = sympy.symbols("a b c m n p q")
COVARIANCE = [[p, c], [c, q]]
# For the families that cannot take one plain symbol for each argument.
ARGUMENTS = {
    "DiscreteUniform": ([1, 2, 5],),
    "IdealSoliton": (5,),
    "RobustSoliton": (10, sympy.S.Half, sympy.Rational(3, 10)),
    "MultivariateNormal": ([a, b], COVARIANCE),
    "MultivariateLaplace": ([0, 0], [[p, 0], [0, p]]),
    "MultivariateT": ([a, b], COVARIANCE, n),
    "MultivariateBeta": ([a, b, c],),
    "MultivariateEwens": (3, a),
    "GeneralizedMultivariateLogGamma": (sympy.S.Half, 1, [a, b], [1, 1]),
    "GeneralizedMultivariateLogGammaOmega": (
        sympy.Matrix([[1, sympy.S.Half], [sympy.S.Half, 1]]),
        1,
        [a, b],
        [1, 1],
    ),
    "Multinomial": (n, p, q, 1 - p - q),
    "NegativeMultinomial": (n, p, q),
}
MODULES = {"Continuous": crv_types, "Discrete": drv_types, "Finite": frv_types, "Joint": joint_rv_types}


def constructors(module):
    """Each family once, but for those that take the user's own density."""
    functions = {
        f for _, f in inspect.getmembers(module, inspect.isfunction) if f.__module__ == module.__name__
    }
    named = (f for f in functions if f.__name__[0].isupper() and not f.__name__.endswith("RV"))
    return sorted(named, key=lambda f: f.__name__)


def arguments(family):
    if family.__name__ in ARGUMENTS:
        return ARGUMENTS[family.__name__]
    names = list(inspect.signature(family).parameters)[1:]
    return [sympy.Symbol(name) for name in names if name not in ("minimum", "succ", "fail")]


def outcome(X):
    """The support, the ranges, the kind of result, and a note."""
    try:
        model = js.Model.from_random_variable(X)
    except js.JeffreysError as error:
        return "", "", "refused", cause(error)
    ranges = code(model.support), code(", ".join(str(part) for part in (model.params, model.known) if part))
    if not model.params:
        return *ranges, "no parameters", ""
    try:
        metric = model.fisher()
    except js.NonRegularError as error:
        return *ranges, "irregular", cause(error).replace("The Fisher metric does not exist for", "For")
    except js.JeffreysError as error:
        return *ranges, "refused", cause(error)
    note = "" if metric.conditions is sympy.true else f"Where {code(metric.conditions)}"
    return *ranges, "closed form" if metric.closed_form else "integral", note


def sympy_stats():
    sections, counts = [], Counter()
    for title, module in MODULES.items():
        rows = []
        for family in constructors(module):
            given = arguments(family)
            call = f"{family.__name__}({', '.join(map(str, given))})".replace("\n", "")
            rows.append((code(call), *outcome(family("X", *given))))
        counts.update(cells[3] for cells in rows)
        sections += [f"## {title}", "", *table(("Family", "Support", "Ranges", "Metric", "Note"), rows), ""]
    meanings = {
        "closed form": "Every entry has one",
        "integral": "Some entry stays an exact integral or sum, which prints and exports",
        "irregular": "No metric. `fix` gives that of the other parameters, and `i1()` still works",
        "no parameters": "The law is read, and has means and divergences",
        "refused": "An error gives the reason",
    }
    return [
        "# The families of sympy.stats",
        "",
        "What `Model.from_random_variable(X).fisher()` gives for each family. The symbols carry no",
        "assumptions, so the supports and ranges below are the ones found.",
        "[Models](models.md#laws-from-sympystats) says how.",
        NOTE,
        "",
        *table(
            ("Metric", "Families", "Meaning"), [(kind, counts[kind], text) for kind, text in meanings.items()]
        ),
        "",
        *sections,
    ]


def signature(function):
    """Without the annotations, which the docstring gives in plain words."""
    own = inspect.signature(function)
    shown = [p.replace(annotation=p.empty) for p in own.parameters.values() if p.name not in ("self", "cls")]
    return str(own.replace(parameters=shown, return_annotation=own.empty))


def section(title, body):
    """One section of a NumPy-style docstring."""
    if title == "Examples":
        return ["```pycon", body, "```", ""]
    if title in ("Notes", "References"):
        return [body, ""]
    items = (item.split("\n") for item in re.split(r"\n(?=\S)", body))
    lines = [f"- `{head}`" + f": {' '.join(map(str.strip, rest))}" * bool(rest) for head, *rest in items]
    return [f"{title}:", "", *lines, ""]


def documented(heading, name, thing):
    call = signature(thing) if callable(thing) and thing not in (js.Verdict, LineFit) else ""
    summary, *rest = re.split(r"\n+(\w[\w ]*)\n-{4,}\n", inspect.getdoc(thing))
    sections = (section(title, body) for title, body in zip(rest[::2], rest[1::2], strict=True))
    return [f"{heading} `{name}{call}`", "", summary, "", *(line for own in sections for line in own)]


def api():
    lines = ["# API", "", "Every public name, from its docstring.", NOTE, ""]
    for owner in (js.Model, js.Formula, js.Prior, js.Verdict, js.group_prior, js.fit_line, LineFit):
        lines += documented("##", owner.__name__, owner)
        for name in vars(owner) if inspect.isclass(owner) else ():
            member = getattr(owner, name)
            is_member = inspect.isroutine(member) or isinstance(member, property)
            if is_member and not name.startswith("_") and name != "of":
                lines += documented("###", f"{owner.__name__}.{name}", member)
    errors = [
        (code(name), inspect.getdoc(getattr(js, name)).split("\n")[0])
        for name in js.__all__
        if "Error" in name
    ]
    return [*lines, "## Errors", "", *table(("Error", "Meaning"), errors), ""]


PAGES = {"catalogue": catalogue, "sympy-stats": sympy_stats, "api": api}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", help=f"any of {', '.join(PAGES)}; by default all")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page is stale")
    options, stale = parser.parse_args(), False
    for name in options.pages or PAGES:
        path, text = Path(__file__).with_name(f"{name}.md"), "\n".join(PAGES[name]())
        if not options.check:
            path.write_text(text, encoding="utf-8")
        elif (old := path.read_text(encoding="utf-8")) != text:
            stale = True
            print(
                *difflib.unified_diff(old.split("\n"), text.split("\n"), path.name, "derived", lineterm=""),
                sep="\n",
            )
    return "Run python docs/generate.py, and commit the pages." if stale else 0


if __name__ == "__main__":
    sys.exit(main())
