"""Every example runs: the Python blocks of the manual, and those in the package's docstrings."""

import doctest
import importlib
import importlib.util
import re
import sys
import textwrap
from pathlib import Path

import pytest

import jeffreys_sym as js

ROOT = Path(__file__).parents[1]
PACKAGE = Path(js.__file__).parent
BLOCK = re.compile(r"^[ ]*```python\n(.*?)^[ ]*```", re.MULTILINE | re.DOTALL)
# An optional package, and the code that needs it.
EXTRAS = {
    "jax": r"\bimport jax|\bfrom jax|\.to_jax\(",
    "pytensor": r"\bimport pytensor|\bfrom pytensor|\.to_pytensor\(",
    "pymc": r"\bimport pymc|\bfrom pymc",
    "numpyro": r"\bimport numpyro|\bfrom numpyro",
    "emcee": r"\bimport emcee",
    "dynesty": r"\bimport dynesty",
    "matplotlib": r"\bimport matplotlib|\bfrom matplotlib|\.plot\(",
}


def text_of(path):
    return path.read_text(encoding="utf-8")


PAGES = [p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(text_of(p))]
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in text_of(path)
]


def absent_from(code):
    """The optional packages that this code needs, and that are not installed."""
    return {
        name for name, use in EXTRAS.items() if re.search(use, code) and not importlib.util.find_spec(name)
    }


def run(page):
    """Run the blocks in one namespace. Returns the missing packages for which some were left out."""
    text, namespace, missing = text_of(page), {"__name__": "__main__"}, set()
    for block in BLOCK.finditer(text):
        if absent := absent_from(block[1]):
            missing |= absent
            continue
        # Blank lines in front make a traceback name the line of the page.
        source = "\n" * text.count("\n", 0, block.start(1)) + textwrap.dedent(block[1])
        exec(compile(source, str(page), "exec"), namespace)
    return sorted(missing)


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    if missing := run(page):
        pytest.skip(f"the other blocks ran, but some need {', '.join(missing)}")


@pytest.mark.parametrize("module", MODULES)
def test_docstrings(module):
    public = {name: getattr(js, name) for name in js.__all__}
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(importlib.import_module(module), extraglobs=public):
        if not absent_from("".join(example.source for example in test.examples)):
            runner.run(test)
    assert runner.tries and not runner.failures


def test_blocks_share_names_and_a_failure_names_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nzero = 0\n```\nText.\n```python\n1 / zero\n```\n")
    with pytest.raises(ZeroDivisionError) as failure:
        run(page)
    assert failure.tb.tb_next.tb_next.tb_lineno == 6


def test_only_the_block_that_needs_a_missing_package_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymc", None)
    page = tmp_path / "page.md"
    page.write_text("```python\nimport pymc\n```\n```python\nimport os\nos.mkdir('ran')\n```\n")
    assert run(page) == ["pymc"] and (tmp_path / "ran").is_dir()


def test_the_files_that_the_manual_names_exist():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = {
        (p.parent, link) for p in pages for link in re.findall(r"\]\((?!http)([^)#\s]+\.\w+)[)#]", text_of(p))
    }
    assert not [link for folder, link in links if not (folder / link).exists()]
    paths = {path for page in pages for path in re.findall(r"`(\w+/[\w/]*(?:\.py|\.json|/))`", text_of(page))}
    files = [
        path.as_posix() + "/" * path.is_dir()
        for top in (PACKAGE, ROOT / "tests", ROOT / "benchmarks", ROOT / "docs")
        for path in top.rglob("*")
    ]
    assert paths and not [path for path in paths if not any(file.endswith(f"/{path}") for file in files)]
