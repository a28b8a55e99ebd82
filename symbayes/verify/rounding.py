"""Verdicts on `≈`: a number rounds to the digits written, a tie going either way, or lies within a stated slack."""

from __future__ import annotations

import decimal
from typing import Any, NamedTuple

from sympy import Expr, Rational, S, Tuple

from symbayes.algebra import written
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import plain
from symbayes.derive.context import Context
from symbayes.errors import InputError
from symbayes.model.working import Sentence
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.scope import CLOSED
from symbayes.verify.claims import CONFIRMED, REFUTED, UNDECIDED, Finding, Link, Reading, weakest
from symbayes.verify.formulas import decide, parts_of
from symbayes.verify.trials.domain import Domain
from symbayes.verify.trials.shrinking import shrunk
from symbayes.verify.trials.trial import DIGITS, FIRST_DIGITS, Trial
from symbayes.verify.wording import MAX_SHOWN_DIGITS, SHOWN_DIGITS, capitalised, in_a_row, number, place, said

_ENDS = ("the lower end", "the upper end")


class Printed(NamedTuple):
    """A number as it was printed, and the worth of its last digit."""

    value: Expr
    unit: Rational | None


def judge_rounding(link: Link, context: Context, explained: bool = True) -> Finding:
    if is_printed(link.left) and not is_printed(link.right) and link.slack is None:
        link = link._replace(left=link.right, right=link.left)
    exact, claimed = parts_of(context.data.put_in(plain(link.left))), _printed_parts(link.right)
    if len(exact) != len(claimed):
        if 1 in (len(exact), len(claimed)):
            raise InputError("the two sides are of different kinds, such as an interval and a number")
        return Finding(REFUTED, evidence=Sentence(f"The left side has {len(exact)} numbers, not {len(claimed)}."))
    if link.slack is None and any(part.unit is None for part in claimed):
        words = "How close is meant? Write a decimal on the right, or give a slack, as in {} +- 0.01."
        return Finding(UNDECIDED, evidence=said(words, link.right))
    is_interval = len(exact) == 2 and not plain(link.left).is_Matrix
    names = _ENDS if is_interval else [f"number {k + 1}" for k in range(len(exact))] if exact[1:] else ["the value"]
    pairs = zip(exact, claimed, names, strict=True)
    findings = [_judge_part(link, value, part, name, context, explained) for value, part, name in pairs]
    finding, shown = weakest(findings), [each.evidence for each in findings if each.evidence]
    return finding._replace(evidence=in_a_row(shown)) if finding.holds and shown else finding


def is_printed(expr: Expr) -> bool:
    return all(part.unit is not None for part in _printed_parts(expr))


def _printed_parts(expr: Expr) -> list[Printed]:
    if isinstance(expr, Tuple | written.Vector):
        return [inner for part in expr.args for inner in _printed_parts(part)]
    if (unit := _unit(expr)) is not None:
        return [Printed(plain(expr), unit)]
    return [Printed(part, None) for part in parts_of(plain(expr))]


def _unit(expr: Expr) -> Rational | None:
    """Also of `-0.5`, `1.9 × 10^-4` and `2.5/100`."""
    if isinstance(expr, written.Decimal):
        return Rational(10) ** int(decimal.Decimal(expr.text).as_tuple().exponent)
    if expr.is_Integer or expr is S.Infinity:
        return S.One
    if isinstance(expr, written.Negated):
        return _unit(expr.args[0])
    if isinstance(expr, written.Raised) and expr.args[0] == 10 and plain(expr).is_Rational:
        return plain(expr)
    if isinstance(expr, written.Factors | written.Fraction) and len(expr.args) == 2:
        unit, scale = _unit(expr.args[0]), plain(expr.args[1])
        if unit is not None and scale.is_Rational and str(scale.p * scale.q).rstrip("0") == "1":
            return unit / scale if isinstance(expr, written.Fraction) else unit * scale
    return None


def _judge_part(link: Link, exact: Expr, claimed: Printed, name: str, context: Context, explained: bool) -> Finding:
    if S.Infinity in (abs(exact) if exact.is_Number else exact, abs(claimed.value) if claimed.value.is_Number else 0):
        is_same = exact == claimed.value
        return Finding(CONFIRMED) if is_same else Finding(REFUTED, evidence=capitalised(said("{} is {}.", name, exact)))
    slack = claimed.unit / 2 if link.slack is None and claimed.unit else link.slack
    distance = written.Absolute(written.Terms(exact, written.Negated(claimed.value)))
    domain = Domain(context, (link.left, link.right, slack), link.where)
    trial = Trial(Link(distance, "<=", slack), domain)
    if symbols_of(exact) & set(domain.free) or domain.unspecified:
        finding = decide(trial, lambda: False, (name, "the slack"), explained=False)
        reading = finding.witness and shrunk(trial, finding.witness)
    else:
        point = domain.data.values if not domain.free else next(trial.usual_points())
        reading = _near_or_far(trial, exact, claimed.value, slack, point)
        finding = Finding(CONFIRMED if reading.holds else REFUTED)
    if reading is None or not explained:
        return finding._replace(witness=None)
    value = trial.value(exact, reading.point, MAX_SHOWN_DIGITS if trial.effort == CLOSED else _digits(claimed))
    at = place([other for other in domain.free if other in symbols_of(exact)], reading.point)
    evidence = capitalised(said("{}{} is {}", at, name, number(value, _digits(claimed))))
    if finding.holds or link.slack is not None or not claimed.value.is_Rational:
        return Finding(finding.verdict, evidence=said("{}.", evidence))
    rounded, slip = _rounded(value, claimed.unit), _slip(value, claimed.value, claimed.unit)
    if rounded != number(value, _digits(claimed)):
        evidence = said("{}, which rounds to {}", evidence, rounded)
    return Finding(REFUTED, evidence=said("{}.", evidence), slip=slip)


def _near_or_far(trial: Trial, exact: Expr, claimed: Expr, slack: Expr, point: Any) -> Reading:
    """More digits are worked out only near a tie."""
    for digits in (FIRST_DIGITS, 16, DIGITS):
        value, centre, reach = (trial.value(part, point, digits) for part in (exact, claimed, slack))
        excess = abs(value - centre) - reach
        if abs(excess) * 10**digits > abs(value):
            return Reading(point, value, centre, excess < 0)
    return Reading(point, value, centre, trial.effort != CLOSED or trial.gap(point, 2) <= 0)


def _digits(claimed: Printed) -> int:
    """Two more than were printed."""
    if claimed.unit is None or not claimed.value.is_Rational:
        return SHOWN_DIGITS + 2
    return max(len(str(int(abs(claimed.value) / claimed.unit))) + 2, SHOWN_DIGITS)


def _rounded(value: Any, unit: Rational) -> Expr:
    units = int(MP.floor(abs(value) * unit.q / unit.p + 0.5))
    digits = len(str(units))
    scaled = decimal.Decimal(f"{units}e{len(str(unit.p)) - len(str(unit.q))}")
    shown = written.Decimal(f"{scaled:f}" if unit.q < 10 ** (digits + 5) and unit.p < 10**6 else f"{scaled:e}")
    return written.Negated(shown) if value < 0 and units else shown


def _slip(value: Any, claimed: Rational, worth: Rational) -> Sentence | None:
    unit, printed = (MP.mpf(part.p) / part.q for part in (worth, claimed))

    def fits(other: Any) -> bool:
        return bool(abs(other - printed) <= unit / 2)

    if 0 <= (value - printed) * MP.sign(value) < unit and value * printed >= 0:
        return Sentence("the number is only truncated, not rounded")
    if abs(value - printed) < 1.5 * unit:
        return Sentence("the number is only off by one in its last digit")
    if abs(printed) >= 100 * unit and abs(value - printed) < 5 * unit:
        return Sentence("the number is off in its last digit only, as if something had been rounded on the way")
    if abs(printed) < 10 * unit:
        return None  # one digit fits too many accidents
    return next((Sentence(f"the number {words}") for other, words in kindred_numbers(value) if fits(other)), None)


def kindred_numbers(value: Any, called: str = "the value", shifts: int = 6) -> list[tuple[Any, str]]:
    """What a slip in the last step makes of a number."""
    return [
        (-value, "has the wrong sign"),
        (1 - value, f"is one minus {called}"),
        (value**2, f"is the square of {called}"),
        (MP.sqrt(abs(value)), f"is the square root of {called}"),
        (1 / value if value else 0, f"is the reciprocal of {called}"),
        (2 * value, f"is twice {called}"),
        (value / 2, f"is half {called}"),
        *((value * MP.mpf(10) ** k, "has its decimal point in the wrong place") for k in range(-shifts, shifts + 1)),
    ]
