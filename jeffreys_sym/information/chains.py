"""The metric, the entropy and the divergences of a stationary Markov chain, for any length n.

The log-density is that of the first state plus one term for each step, and every step has the same mean. Two states
hold one step, so each of these quantities is (n − 1)·Q(two states) − (n − 2)·Q(one state).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import sympy
from sympy import S

from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, assuming, simplified, without_implied
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.information.expectations import entropy_of_one
from jeffreys_sym.information.metric import Metric, metric_of_one
from jeffreys_sym.information.pairs import Pair
from jeffreys_sym.laws.chaining import Chain
from jeffreys_sym.steps import Step, Steps


def metric_of_chain(chain: Chain, quick: bool = False) -> Metric:
    metrics = (metric_of_one(law, quick) for law in (chain.one_state, chain.two_states))
    one, two = (Derived(tuple(own.matrix), own.conditions, own.steps) for own in metrics)
    found, size = _of_all_states(chain, one, two, chain.ambient), len(chain.params.ranges)
    matrix = sympy.ImmutableMatrix(size, size, found.values)
    result = Step("The metric of the chain", "", ((sympy.Symbol("g"), matrix),))
    return Metric(matrix, found.conditions, Steps(found.steps, result))


def entropy_of_chain(chain: Chain) -> Derived:
    return _of_all_states(
        chain, entropy_of_one(chain.one_state), entropy_of_one(chain.two_states), chain.ambient
    )


def divergence_of_chains(pair: Pair, name: str, derive: Callable[[Pair], Derived]) -> Derived:
    """KL or I2, which `derive` finds for two plain laws."""
    first, second = pair.first, pair.second
    if not (isinstance(first, Chain) and isinstance(second, Chain) and first.length == second.length):
        raise InputError("A chain can be compared only with a chain of the same length.")
    names = [[symbol.name for symbol in law.support.symbols] for law in (first, second)]
    if not second.start.free_symbols.isdisjoint(second.support.symbols[1:]) or names[0] == names[1][::-1]:
        raise InputError("The two chains give their names to opposite states.", "Rename those of one.")
    if name not in ("KL", "I_2"):
        raise UnsupportedError("Only KL and I2 add up along a chain.", "Use kl() or i2().")
    one = derive(replace(pair, first=first.one_state, second=second.one_state))
    two = derive(replace(pair, first=first.two_states, second=second.two_states))
    return _of_all_states(first, one, two, pair.ambient)


def _of_all_states(chain: Chain, one: Derived, two: Derived, domain: Domain) -> Derived:
    n = chain.length
    text = "Each step adds the same, so {0} states have {1} times the value for two, less {2} times that for one."
    steps = Steps(one.steps, two.steps, Step("Along the chain", text, inline=(n, n - 1, n - 2)))
    # A chain of one state takes no step, so it does not matter there whether a step's value is finite.
    step_is_finite = (S.false if two.values is None else two.conditions) | (n <= 1)
    conditions = without_implied([one.conditions, step_is_finite], domain)
    if one.values is None or conditions is S.false:
        return Derived(None, steps=steps)
    pairs, valid = zip(one.values, two.values or one.values, strict=True), assuming(domain, conditions)
    values = tuple(simplified((n - 1) * both - (n - 2) * first, valid) for first, both in pairs)
    return Derived(values, conditions, steps, one.certain and two.certain)
