"""A line of progress for a derivation that takes a while, in a notebook or a terminal only."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TextIO

from jeffreys_sym.budget import public_call

QUIET_SECONDS = 2.0
"""A call that ends sooner shows nothing."""
REFRESH_SECONDS = 0.5
"""More frequent updates would flood a notebook."""

_stages: ContextVar[list[str] | None] = ContextVar("stages", default=None)


def _stream() -> TextIO | None:
    if "ipykernel" in sys.modules and type(sys.stdout).__module__.startswith("ipykernel"):
        return sys.stdout
    return sys.stderr if sys.stderr is not None and sys.stderr.isatty() else None


def _report(stream: TextIO, stages: list[str], done: threading.Event) -> None:
    start, width = time.monotonic(), 0
    while not done.wait(REFRESH_SECONDS if width else QUIET_SECONDS):
        line = f"jeffreys_sym: {', '.join(dict.fromkeys(stages))} ({time.monotonic() - start:.0f} s)"
        width = max(width, len(line))
        print(f"\r{line:{width}}", end="", file=stream, flush=True)
    if width:
        print(f"\r{'':{width}}\r", end="", file=stream, flush=True)


@contextmanager
def working(stage: str) -> Iterator[None]:
    """Name what is being done. It also serves as a decorator.

    The outermost use is a public call: it starts the clock of the progress line, and opens the budget of work.
    """
    with public_call(), _reported(stage):
        yield


@contextmanager
def _reported(stage: str) -> Iterator[None]:
    stages, stream = _stages.get(), _stream()
    if stages is not None:
        stages.append(stage)
        try:
            yield
        finally:
            stages.pop()
    elif stream is None:
        yield
    else:
        done = threading.Event()
        token = _stages.set(stages := [stage])
        reporter = threading.Thread(target=_report, args=(stream, stages, done), daemon=True)
        reporter.start()
        try:
            yield
        finally:
            _stages.reset(token)
            done.set()
            reporter.join()
