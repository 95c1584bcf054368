import io
import sys
import threading

import pytest

import jeffreys_sym as js
from jeffreys_sym import progress
from jeffreys_sym.integration import cases


class Stream(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.isatty = lambda: terminal
        self.written = threading.Event()

    def flush(self):
        if "checking" in self.getvalue():
            self.written.set()


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_in_a_terminal_only_and_is_wiped(monkeypatch, terminal):
    stream, check = Stream(terminal), cases.check

    def slow_check(*arguments):
        stream.written.wait(10 if terminal else 0.05)
        return check(*arguments)

    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(cases, "check", slow_check)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.001)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0.001)
    js.Model("r*exp(-r*x)", "x > 0", "r > 0").fisher()
    assert ("deriving the metric, integrating, checking" in stream.getvalue()) == terminal
    assert stream.getvalue().endswith(" \r") if terminal else not stream.getvalue()
