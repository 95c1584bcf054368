"""One budget of work for each public call.

Work is counted and not timed, so that an input gives the same result on every machine. A unit is about one
step of the algebra, such as factoring a small polynomial, and takes some tens of microseconds.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from jeffreys_sym.errors import UnsupportedError

UNITS_PER_CALL = 600_000
"""What one public call may spend. It keeps a call from stalling, whatever the input."""
RESERVE = 100_000
"""The part that no `allowance` may spend, so that a call whose attempts all fail can still write its answer."""


class TooLarge(UnsupportedError):
    """The work, or the size of an expression, is past its limit.

    Code that has a fallback, such as the exact integral, catches this. Otherwise it reaches the user.
    """

    def __init__(
        self,
        cause: str = "This is too large to derive within the budget of work for one call.",
        advice: str = "Fix some of the parameters, or declare a smaller model.",
    ) -> None:
        super().__init__(cause, advice)


@dataclass
class _Account:
    spent: float = 0
    limit: float = UNITS_PER_CALL


_account: ContextVar[_Account | None] = ContextVar("budget", default=None)


@contextmanager
def public_call() -> Iterator[_Account]:
    """Open the budget, unless an enclosing call has opened it. It also serves as a decorator."""
    if (account := _account.get()) is not None:
        yield account
        return
    token = _account.set(account := _Account())
    try:
        yield account
    finally:
        _account.reset(token)


def spend(units: float = 1) -> None:
    """Count work against the current call. Raises `TooLarge` past its budget, or past an `allowance`."""
    if (account := _account.get()) is not None:
        account.spent += units
        if account.spent > account.limit:
            raise TooLarge


def spent() -> int:
    """The units that the current call has spent so far."""
    account = _account.get()
    return 0 if account is None else int(account.spent)


@contextmanager
def allowance(units: int = UNITS_PER_CALL) -> Iterator[None]:
    """Limit an attempt that has a fallback to this much work. Past it, `spend` raises `TooLarge`."""
    with public_call() as account:
        enclosing = account.limit
        account.limit = min(enclosing, account.spent + units, UNITS_PER_CALL - RESERVE)
        try:
            yield
        finally:
            account.limit = enclosing
