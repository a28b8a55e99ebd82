"""Estimates, actions and tests, from the expected loss itself."""

from __future__ import annotations

from typing import Any

from sympy import Expr

from symbayes.algebra.nodes import symbol
from symbayes.algebra.queries import Summary
from symbayes.algebra.written import rewritten
from symbayes.oracle.arithmetic import Number
from symbayes.oracle.averages import mean
from symbayes.oracle.formulas import Env, key
from symbayes.oracle.spreads import Spread, greatest
from symbayes.oracle.summaries import defines

GUESS = symbol("<estimate>")


def loss_at(node: Summary, guess: Expr, truth: Expr) -> Expr:
    loss = node.options["loss"]
    return rewritten(loss.expr, dict(zip(loss.variables, (guess, truth), strict=True)))


@defines("estimate", "expected_loss")
def _estimate(node: Summary, env: Env, claimed: Any) -> Number:
    spread = Spread.of(node.subject, env)
    body = loss_at(node, GUESS, spread.quantity)

    def gain(t: Number) -> Number:
        return -mean(body, spread.given, {**env, key(GUESS): t}, spread.variables).signed

    is_estimate = node.name == "estimate"
    best = greatest(gain, spread.candidates(), spread.hull, spread.width, claimed if is_estimate else None)
    return best if is_estimate else -gain(best)
