"""Verdicts on `=`, `∝` and inequalities: a first look, then a proof, and failing that a search for a counterexample."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sympy import Expr, S, Tuple

from symbayes.algebra.calculus import IntegralOf, SumOf, Values
from symbayes.algebra.conditions import Relation, Stated, Unequal, relation
from symbayes.algebra.nodes import Label, contains
from symbayes.algebra.queries import Ends, Pieces
from symbayes.algebra.special import TABULATED, GammaFunction
from symbayes.algebra.written import plain
from symbayes.derive.context import Context
from symbayes.errors import CannotDerive, DoesNotExist, InputError, Undefined
from symbayes.model.facts import Facts
from symbayes.model.working import Sentence
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.formulas import effort_of
from symbayes.numeric.evaluate.scope import CLOSED
from symbayes.numeric.evaluate.values import evaluate
from symbayes.verify.claims import CONFIRMED, PROVED, REFUTED, UNDECIDED, Finding, Link, Reading, is_query, weakest
from symbayes.verify.proofs.convexity import proves_by_convexity
from symbayes.verify.proofs.equations import prover
from symbayes.verify.proofs.inequalities import proves_order
from symbayes.verify.proofs.proof import proves_proportional
from symbayes.verify.trials.definedness import open_conditions
from symbayes.verify.trials.domain import Domain
from symbayes.verify.trials.search import Search
from symbayes.verify.trials.shrinking import READINGS, shrunk, simplest
from symbayes.verify.trials.trial import DIGITS, Names, Trial, agree
from symbayes.verify.trials.zeros import meeting_point
from symbayes.verify.wording import capitalised, joined, number, place, said, told_apart, values_of

SIDES = ("the left side", "the right side")
_RANKS = {S.Infinity: 1, S.NegativeInfinity: -1}
_TOO_CLOSE = Sentence("No proof was found, and the sides are too close to tell apart.")


def judge_link(link: Link, context: Context, explained: bool = True, names: Names = SIDES) -> Finding:
    """Unless it is to be `explained`, a counterexample is neither shrunk nor put into words."""
    left, right = (context.data.put_in(plain(side)) for side in link[:3:2])
    if any(isinstance(side, Ends | Pieces | Tuple | Label) for side in (left, right)):
        return _judge_parts(link, left, right, context, explained)
    if {left, right} & _RANKS.keys() and link.relation != "∝":
        return _against_infinity(link, left, right, context)
    domain = domain_of(link, context)
    needs = [open_conditions(side, domain.facts) for side in link[:3:2]]
    necessary = [test for tests, _ in needs for test in tests]
    facts = domain.facts.also(*necessary)
    stated = (*necessary, *(test for _, tests in needs for test in tests))
    trial = Trial(link, domain)
    finding = decide(trial, lambda: _proves(link, domain, facts), names, explained)
    if finding.holds and any(_leaves_only_an_edge(test, domain.facts) for test in stated):
        finding = _with_one_side_only(trial, names) or finding
    return finding._replace(provided=tuple(dict.fromkeys(stated))) if finding.holds else finding


def _leaves_only_an_edge(test: Expr, facts: Facts) -> bool:
    """As `(y - n)!` does, where `y <= n`. A formula that has a value only there is a misprint, not a special case."""
    if not isinstance(test, Relation) or isinstance(test, Unequal):
        return False
    margin = test.left - test.right if 1 in test.holds_for_signs else test.right - test.left
    return facts.at_most(margin, S.One if 0 not in test.holds_for_signs and facts.is_whole(margin) else S.Zero)


def _with_one_side_only(trial: Trial, names: Names) -> Finding | None:
    for point in trial.first_points():
        has_values = [trial.has_value(side, point) for side in trial.link[:3:2]]
        if has_values.count(True) == 1:
            words = said("{}{} has no value.", place(trial.domain.free, point), names[has_values.index(False)])
            return Finding(REFUTED, evidence=capitalised(words))
    return None


def domain_of(link: Link, context: Context) -> Domain:
    return Domain(context, (link.left, link.right, *link.varying), link.where, link.varying)


def holds_on(link: Link, domain: Domain) -> bool:
    return decide(Trial(link, domain), lambda: _proves(link, domain, domain.facts), SIDES, explained=False).holds


def decide(trial: Trial, proves: Callable[[], bool], names: Names, explained: bool) -> Finding:
    readings = (trial.read(p, trial.quick_digits) for p in trial.first_points())
    first = next(filter(None, readings), None) or _elsewhere(trial)
    if first is None and trial.domain.data.summaries and isinstance(trial.obstacle, CannotDerive) and proves():
        return Finding(PROVED)  # whatever the members are
    if first is None:
        return _without_values(trial, names)
    if not first.holds:
        return refuted(trial, first, names, explained)
    is_proved = proves()
    if is_proved and not _may_yet_fail(trial):
        return Finding(PROVED)
    search = Search(trial)
    if found := search.counterexample(first.point, not is_proved) or not is_proved and _beyond_the_digits(trial, first):
        return refuted(trial, found, names, explained)
    if is_proved:
        return Finding(PROVED)
    if trial.link.relation not in "=∝" and trial.price == CLOSED and (found := meeting_point(trial, first.point)):
        return refuted(trial, found, names, explained)
    if agree(first.left, first.right, trial.quick_digits) and trial.link.relation != "∝" and _is_unseen(trial, first):
        return Finding(UNDECIDED, evidence=_TOO_CLOSE)
    if not search.passed:
        return Finding(UNDECIDED, evidence=Sentence(f"No proof was found, and {DIGITS} digits could not be reached."))
    if search.passed == 1 and trial.domain.free and trial.obstacle is not None:
        return Finding(UNDECIDED, evidence=Sentence("No proof was found, and only one point could be worked out."))
    if search.passed < trial.least_points:
        return Finding(UNDECIDED, evidence=Sentence("No proof was found, and too few points could be worked out."))
    if (
        trial.link.relation == "!="
        and len(search.orders) == 2
        and not all(map(trial.domain.is_whole, trial.domain.free))
    ):
        return Finding(UNDECIDED, evidence=Sentence("Each side is the larger somewhere, so they may well meet."))
    return Finding(CONFIRMED, evidence=_confirmation(trial, search.passed))


def _is_unseen(trial: Trial, reading: Reading) -> bool:
    """Whether the sides may differ by less than the digits that were compared can show."""
    try:
        return trial.may_hide_gap(reading.point) and not (
            trial.can_see_gap(reading.point) and trial.gap(reading.point, 2)
        )
    except (CannotDerive, DoesNotExist):
        return True


def refuted(trial: Trial, reading: Reading, names: Names, explained: bool) -> Finding:
    if not explained:
        return Finding(REFUTED, witness=reading)
    if reading.is_approximate:
        return Finding(REFUTED, evidence=_meeting(trial, reading), witness=reading)
    return Finding(REFUTED, evidence=_counterexample(trial, shrunk(trial, reading), names), witness=reading)


def _proves(link: Link, domain: Domain, facts: Facts) -> bool:
    left, right, equal = plain(link.left), plain(link.right), prover(domain.unspecified)
    if link.relation == "=":
        return equal(left, right, facts)
    if link.relation == "∝":
        return proves_proportional(left, right, link.varying, facts, equal)
    return proves_order(left, link.relation, right, facts) or proves_by_convexity(link, domain.model, facts, equal)


def _may_yet_fail(trial: Trial) -> bool:
    """Crosswise equality holds too where one side of a `∝` vanishes altogether. A proof by signs is tested as well."""
    link, facts = trial.link, trial.domain.facts
    if link.relation == "∝":
        return trial.effort == CLOSED and not facts.sign(plain(link.right))
    return link.relation != "="


def _elsewhere(trial: Trial) -> Reading | None:
    """Any point at which both sides have a value, when the usual ones have none."""
    start = next(trial.usual_points(), None)
    if start is None or trial.obstacle is not None:
        return None
    reading = Search(trial).any_reading(start)
    trial.obstacle = None  # that some extreme point is out of reach explains nothing
    return reading


def _beyond_the_digits(trial: Trial, reading: Reading) -> Reading | None:
    """The difference of two closed forms can be told from zero to a thousand digits."""

    def differs(point: Values) -> bool:
        try:
            return bool(trial.can_see_gap(point) and trial.gap(point, 2) != 0)
        except (CannotDerive, DoesNotExist):
            return False

    if trial.link.relation != "=" or not differs(reading.point):
        is_ratio = trial.link.relation == "∝" and trial.effort == CLOSED
        return finer if is_ratio and (finer := trial.read(reading.point, 4 * DIGITS)) and not finer.holds else None
    point = simplest(trial.domain, reading.point, differs, READINGS[trial.price])
    return (trial.read(point, trial.quick_digits) or reading)._replace(holds=False)


def _without_values(trial: Trial, names: Names) -> Finding:
    point = next(trial.usual_points(), None)
    if point is None:
        return Finding(UNDECIDED, evidence=Sentence("No values were found that meet all the conditions."))
    if trial.obstacle is not None:
        if isinstance(trial.obstacle, InputError):
            raise trial.obstacle
        cause = Sentence(trial.obstacle.message, trial.obstacle.formulas)
        return Finding(UNDECIDED, evidence=said("The sides could not be worked out: {}.", cause))
    values = [_value_if_any(trial, side, point) for side in trial.link[:3:2]]
    if values == [None, None]:
        raise DoesNotExist("the value of either side does not exist")
    if None not in values and trial.link.relation != "∝":
        return Finding(UNDECIDED, evidence=_TOO_CLOSE)
    if None not in values:
        return Finding(UNDECIDED, evidence=Sentence("There are no two points at which to compare the sides."))
    known = 1 - values.index(None)
    side = trial.link[2 * known]
    if trial.effort == CLOSED:
        point = simplest(trial.domain, point, lambda other: trial.has_value(side, other))
    at, value = place(trial.domain.free, point), number(trial.value(side, point, trial.quick_digits))
    words = said("{}{} is {}, but {} has no value", at, names[known], value, names[1 - known])
    elsewhere = ", there or anywhere else that was tried." if trial.domain.free else "."
    return Finding(REFUTED, evidence=capitalised(said("{}{}", words, elsewhere)))


def _value_if_any(trial: Trial, side: Expr, point: Any) -> Any:
    try:
        return trial.value(side, point, trial.quick_digits)
    except DoesNotExist as error:
        if (
            is_query(side)
            and isinstance(error, Undefined)
            and contains(plain(side), (IntegralOf, SumOf, GammaFunction, *TABULATED))
        ):
            raise CannotDerive("{} cannot be worked out: its formula is undefined at some point", side) from None
        if is_query(side):
            raise DoesNotExist("{} does not exist", side) from None
        return None


def _confirmation(trial: Trial, count: int) -> Sentence:
    digits = f"to {DIGITS} digits"
    if count == 1:
        outcome = f"the sides agree {digits}" if trial.link.relation == "=" else "it holds numerically"
        return Sentence(f"No proof was found, but {outcome}.")
    setting = trial.setting
    if trial.link.relation not in "=∝":
        digits = ""
    elif trial.effort != CLOSED:
        return Sentence(f"No proof was found, but it holds at all {count} points tried{setting}, and at some {digits}.")
    return Sentence(
        " ".join(f"No proof was found, but it holds {digits} at all {count} points tried{setting}.".split())
    )


def _counterexample(trial: Trial, reading: Reading, names: Names) -> Sentence:
    free, link, other = trial.domain.free, trial.link, reading.against
    names = trial.named(names, reading.point)
    if other is None or not (reading.right and other.right):
        reading = other if other and not other.right else reading
        return capitalised(said("{}{}.", place(free, reading.point), _both_values(trial, reading, names)))
    at = place([name for name in free if name not in link.varying], reading.point)
    here, there = (joined(values_of(link.varying, point)) for point in (reading.point, other.point))
    first, second = reading.left / reading.right, other.left / other.right
    what, by = ("difference", "") if link.in_logs else ("ratio", "a relative ")
    if shown := told_apart(*(map(MP.log, (first, second)) if link.in_logs else (first, second))):
        words = f"{{}}the {what} of the sides is {{}} for {{}} but {{}} for {{}}."
        return capitalised(said(words, at, shown[0], here, shown[1], there))
    change = abs(first / second - 1)
    amount = said("by {}{}", by, number(change, 2)) if change else Sentence("very slightly")
    return capitalised(
        said(f"{{}}the {what} of the sides changes {{}} between {{}} and {{}}.", at, amount, here, there)
    )


def _meeting(trial: Trial, reading: Reading) -> Sentence:
    point = reading.point
    values: list[Expr] = []
    for name in (name for name in trial.domain.free if name in point):
        is_rounded = getattr(point[name], "q", 1) > 10**9
        values += [Stated(name, number(evaluate(point[name]), 8), "≈")] if is_rounded else values_of([name], point)
    return said("At {} both sides are {}.", joined(values), number(reading.left))


def _both_values(trial: Trial, reading: Reading, names: Names) -> Sentence:
    if (shown := told_apart(reading.left, reading.right)) and shown[0] != shown[1]:
        return said("{} is {} and {} is {}", names[0], shown[0], names[1], shown[1])
    is_seen = trial.can_see_gap(reading.point)
    gap = trial.gap(reading.point, 4) if is_seen else reading.left - reading.right
    if not gap or not is_seen and trial.link.relation != "=":
        return said("both sides are {}", number(reading.left))
    words = "{} is about {}, and {} is {} by {}"
    return said(
        words, names[0], number(reading.left), names[1], "smaller" if gap > 0 else "larger", number(abs(gap), 2)
    )


def _against_infinity(link: Link, left: Expr, right: Expr, context: Context) -> Finding:
    """A side that has a value at all is finite."""
    ranks = [_RANKS.get(side, 0) for side in (left, right)]
    sign = int(MP.sign(ranks[0] - ranks[1]))
    finite = [side for side, rank in zip(link[:3:2], ranks, strict=True) if not rank]
    found = weakest(judge_link(link._replace(left=side, relation="=", right=side), context) for side in finite)
    if found.holds and sign not in relation(left, link.relation, right).holds_for_signs:
        return Finding(REFUTED, evidence=said("{} is finite.", finite[0]) if finite else None)
    is_sure = all(effort_of(plain(side)) == CLOSED for side in finite)
    return found._replace(verdict=CONFIRMED) if found.holds and not is_sure else found


def _judge_parts(link: Link, left: Expr, right: Expr, context: Context, explained: bool) -> Finding:
    """Intervals end by end, and labels by their text."""
    if link.relation != "=":
        raise InputError(f"only numbers can be compared with {link.relation}")
    if isinstance(left, Label) and isinstance(right, Label):
        return Finding(PROVED) if left == right else Finding(REFUTED)
    parts = [parts_of(side) for side in (left, right)]
    if isinstance(left, Label) or isinstance(right, Label) or 1 in map(len, parts):
        raise InputError("the two sides are of different kinds, such as an interval and a number")
    if len(parts[0]) != len(parts[1]):
        return Finding(REFUTED, evidence=Sentence(f"The sides have {len(parts[0])} and {len(parts[1])} numbers."))
    pairs = (link._replace(left=a, right=b) for a, b in zip(*parts, strict=True) if a != b)
    return weakest(judge_link(pair, context, explained) for pair in pairs)._replace(witness=None)


def parts_of(expr: Expr) -> list[Expr]:
    """The ends of an interval or a set, or the entries of a vector."""
    if isinstance(expr, Ends | Pieces | Tuple) or expr.is_Matrix:
        return [inner for part in (list(expr) if expr.is_Matrix else expr.args) for inner in parts_of(part)]
    return [expr]
