import io
import sys
import threading

import pytest

import jeffreys_sym as js
from jeffreys_sym import progress
from jeffreys_sym.calculus import cases

STAGES = "deriving the metric, integrating, checking"


class Stream(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.isatty = lambda: terminal
        self.shown = threading.Event()

    def flush(self):
        if STAGES in self.getvalue():
            self.shown.set()


@pytest.fixture
def model(monkeypatch):
    declared = js.Model("r*exp(-r*x)", "x > 0", "r > 0")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.001)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0.001)
    return declared


def derive(monkeypatch, model, stream, before_check):
    check = cases.verify
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(cases, "verify", lambda *arguments: (before_check(), check(*arguments))[1])
    model.fisher()
    return stream.getvalue()


def test_a_terminal_shows_the_stages_and_is_wiped(monkeypatch, model):
    stream = Stream(terminal=True)
    # The check is held until its own line is out, so the test does not depend on how fast anything runs.
    written = derive(monkeypatch, model, stream, lambda: stream.shown.wait(60))
    *lines, wipe, rest = written.split("\r")
    assert any(STAGES in line for line in lines)
    assert (wipe, rest) == (" " * max(map(len, lines)), "")


def test_a_pipe_gets_no_reporter(monkeypatch, model):
    before, during = set(threading.enumerate()), set()
    written = derive(monkeypatch, model, Stream(terminal=False), lambda: during.update(threading.enumerate()))
    assert threading.current_thread() in during and during <= before and not written
