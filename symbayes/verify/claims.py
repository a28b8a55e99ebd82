"""What a claim asserts, and what is found of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sympy import Basic, Expr, Symbol

from symbayes.algebra.calculus import Values
from symbayes.algebra.nodes import contains, subexpressions
from symbayes.algebra.queries import Subject
from symbayes.algebra.written import Answered, Named, plain
from symbayes.families.family import Family
from symbayes.model.laws import Law
from symbayes.model.working import Sentence

PROVED, CONFIRMED, UNDECIDED, REFUTED = "proved", "confirmed", "undecided", "refuted"
_STRONGEST_FIRST = (PROVED, CONFIRMED, UNDECIDED, REFUTED)


class Link(NamedTuple):
    """`left relation right`, in written form, wherever `where` holds. A `∝` holds in the variables of `varying`."""

    left: Expr
    relation: str
    right: Expr
    varying: tuple[Symbol, ...] = ()
    where: tuple[Expr, ...] = ()
    slack: Expr | None = None  # of `≈ 0.42 +- 0.01`
    in_logs: bool = False  # `A = B + const`, held as `exp(A) ∝ exp(B)`
    names_varying: bool = False  # a `∝` that could be meant in other variables


class LawClaim(NamedTuple):
    """`subject ~ claimed`, or only that the subject's `law` is in one of the `families`."""

    subject: Subject
    law: Law
    claimed: Law | None = None
    needs: tuple[Expr, ...] = ()  # what the claimed arguments must meet to give a law
    families: Sequence[Family] = ()
    totals: tuple[Expr, ...] = ()  # of the claimed weights, which must be 1
    is_circular: bool = False  # the claimed arguments hold the variable itself


class ProperClaim(NamedTuple):
    subject: Subject


Claim = Link | LawClaim | ProperClaim


class Reading(NamedTuple):
    """Both sides at one point. A `∝` is read against a second point, which differs only in what varies."""

    point: Values
    left: Any
    right: Any
    holds: bool
    against: Reading | None = None
    is_approximate: bool = False  # the point only approaches one at which the sides meet


class Finding(NamedTuple):
    """`evidence` says in whole sentences why a claim is refuted or undecided, or how it was confirmed."""

    verdict: str
    provided: tuple[Expr, ...] = ()
    evidence: Sentence | None = None
    slip: Sentence | None = None
    witness: Reading | None = None

    @property
    def holds(self) -> bool:
        return self.verdict in (PROVED, CONFIRMED)


def weakest(findings: Iterable[Finding]) -> Finding:
    """Of claims that must all hold: the first refutation, or else the least sure finding, with all the conditions."""
    seen = []
    for finding in findings:
        if finding.verdict == REFUTED:
            return finding
        seen.append(finding)
    least = max(seen, key=lambda finding: _STRONGEST_FIRST.index(finding.verdict), default=Finding(PROVED))
    return least._replace(provided=tuple(dict.fromkeys(test for finding in seen for test in finding.provided)))


def any_array_in(*exprs: Basic) -> bool:
    """Whether a vector or a matrix is left once they are plain."""
    return any(node.is_Matrix for expr in exprs for node in subexpressions(plain(expr)))


def is_query(side: Expr) -> bool:
    """Whether a side is one query, perhaps under a name, and so has a right formula to set against the other."""
    return isinstance(side, Answered) or isinstance(side, Named) and is_query(side.args[0])


def answers_in(expr: Basic) -> Iterator[Expr]:
    if isinstance(expr, Answered):
        yield expr
    else:
        for arg in expr.args:
            yield from answers_in(arg)


def with_answers(expr: Basic, answers: dict[Expr, Expr]) -> Expr:
    if isinstance(expr, Answered) or not contains(expr, Answered):
        return answers.get(expr, expr)
    return expr.func(*(with_answers(arg, answers) for arg in expr.args))


def formulas_of(claim: Claim) -> list[Expr]:
    """All that a claim depends on."""
    if isinstance(claim, Link):
        return [claim.left, claim.right]
    laws = (claim.law, claim.claimed) if isinstance(claim, LawClaim) else ()
    return [claim.subject, *(law.density_everywhere() for law in laws if law)]
