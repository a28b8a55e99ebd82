"""Where a mode, an MLE or an estimate is tied, any of the tied values satisfies a claim."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from sympy import Add, Expr, Rational, S, Tuple, floor

from symbayes.algebra.calculus import Computed
from symbayes.algebra.nodes import Label, contains
from symbayes.algebra.queries import Summary
from symbayes.algebra.written import Answered, plain, substitute
from symbayes.derive.context import Context
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.laws.likelihood import likelihood, restricted
from symbayes.derive.moments import averages as moments
from symbayes.derive.points.computed import numeric_law
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.products import partitioned, product
from symbayes.model.laws import Law, UnspecifiedLaw
from symbayes.model.working import Sentence
from symbayes.numeric.balls import MP
from symbayes.verify.claims import CONFIRMED, Finding, Link, answers_in, any_array_in, is_query, weakest, with_answers
from symbayes.verify.judging import judge_claim

DIGITS = 18  # of a mode that is searched for
Property = Callable[[Summary, Expr, Expr, Context], Iterator[Link]]
"""What must hold for another value to be as good as the one that was found."""


def by_a_tied_value(link: Link, chain: Sequence[Link], context: Context) -> Finding | None:
    """Of a link that the value found does not satisfy. One value has to satisfy the whole of its chain."""
    if link.relation == "∝" or any_array_in(link.left, link.right) or context.model.is_unspecified:
        return None
    for answer in dict.fromkeys(answer for side in link[:3:2] for answer in answers_in(side)):
        found, query = answer.args
        if (tests := _property_of(query)) is None:
            continue
        with suppress(CannotDerive, DoesNotExist):  # then there is no evidence of a tie
            tops = _searched_modes(link, answer, context)
            sharing = [each for each in chain if any(answer in answers_in(side) for side in each[:3:2])]
            for other in (*tops, *_rivals(link, answer, context), *_between(sharing, answer)):
                links = (test._replace(where=link.where) for test in tests(query, plain(found), other, context))
                is_tied = (
                    Finding(CONFIRMED) if other in tops else weakest(judge_claim(t, context, False) for t in links)
                )
                if not is_tied.holds:
                    continue
                finding = weakest(
                    [is_tied, *(judge_claim(_at(each, answer, other), context, False) for each in sharing)]
                )
                if finding.holds:
                    return finding._replace(evidence=Sentence("There is a tie, and any of the tied values will do."))
    return None


def _at(link: Link, answer: Answered, value: Expr) -> Link:
    left, right = (with_answers(side, {answer: value}) for side in link[:3:2])
    return link._replace(left=left, right=right)


def _between(links: Sequence[Link], answer: Answered) -> list[Expr]:
    """The middle of the range, in `a < mode(x) < b`."""
    ends = [plain(side) for link in links for side in link[:3:2] if answer not in answers_in(side)]
    return [Add(*ends) / 2] if len(ends) == len(links) == 2 and not contains(Tuple(*ends), Label) else []


def _property_of(query: Expr) -> Property | None:
    if not isinstance(query, Summary) or isinstance(plain(query.subject.quantity), Tuple) or "linear" in query.options:
        return None
    return _PROPERTIES.get(query.name)


def _rivals(link: Link, answer: Answered, context: Context) -> Iterator[Expr]:
    """The value claimed; or where the claim names none, the neighbours of a count."""
    claimed = [plain(b) for a, b in (link[:3:2], link[2::-2]) if is_query(a) and answer in answers_in(a)]
    found = plain(answer.args[0])
    if claimed and link.relation in "=≈":
        # A density is flat at its top, so that a value which is merely near would pass for a tie.
        is_near = not contains(Tuple(found, *claimed), Label) and _is_near(found, claimed[0], context)
        yield from claimed[: not is_near]
    elif not contains(found, Label):
        yield from (found + 1, found - 1)


def _searched_modes(link: Link, answer: Answered, context: Context) -> list[Expr]:
    """All that a numerical search finds to be tied. They are rounded, and so cannot settle an equation."""
    found, query = answer.args
    is_searched = query.name == "mode" and contains(found, Computed)
    if not is_searched or link.relation in ("=", "!=") or not context.data.is_numeric(context.data.put_in(found)):
        return []
    law = _law(query, context)
    data = context.data.without([law.variable])
    tops = numeric_law(law.mapped(lambda expr: data.put_in(plain(expr))), data.values, DIGITS).modes()
    return [Rational(MP.nstr(top, DIGITS)) for top in tops if tops[1:]]


def _is_near(found: Expr, claimed: Expr, context: Context) -> bool:
    gap = abs(context.data.put_in(found - claimed))
    return bool(context.all_facts().at_most(gap * 10**8, abs(found) + 1))


def _law(query: Summary, context: Context) -> Law:
    law = law_of(query.subject.quantity, query.conditions, context).law
    if isinstance(law, UnspecifiedLaw):
        raise CannotDerive("the law is not specified")
    return law


def _within(law: Law, value: Expr) -> Iterator[Link]:
    lower, upper = map(plain, law.support[:2])
    if not contains(value, Label):
        yield from (Link(a, "<=", b) for a, b in ((lower, value), (value, upper)) if not (a - b).is_infinite)


def _mode(query: Summary, found: Expr, other: Expr, context: Context) -> Iterator[Link]:
    law = _law(query, context)
    height = plain(law.density_everywhere() if law.is_discrete else law.density)
    if law.is_discrete and not law.atoms:
        yield Link(floor(other), "=", other)
    if law.atoms and not law.is_discrete:
        raise CannotDerive("a mass and a density cannot be compared")
    yield Link(substitute(height, {law.variable: other}), "=", substitute(height, {law.variable: found}))
    yield from _within(law, other)


def _mle(query: Summary, found: Expr, other: Expr, context: Context) -> Iterator[Link]:
    x = plain(query.subject.quantity)
    if not x.is_symbol or (of_x := likelihood(x, query.conditions, context)).nuisance:
        raise CannotDerive("the likelihood is not one of this quantity alone")
    height, allowed = product(partitioned(of_x.factors, x)[1]), restricted(of_x.factors, x, of_x, context).support
    yield Link(substitute(height, {x: other}), "=", substitute(height, {x: found}))
    if context.all_facts().holds(substitute(plain(Law(x, allowed, S.One).possible()), {x: other})) is not True:
        raise CannotDerive("the parameter may not take this value")


def _estimate(query: Summary, found: Expr, other: Expr, context: Context) -> Iterator[Link]:
    (guess, truth), loss = query.options["loss"].variables, query.options["loss"].expr
    losses = (substitute(loss, {guess: value, truth: plain(query.subject.quantity)}) for value in (other, found))
    left, right = (moments.mean(each, query.conditions, context).value for each in losses)
    yield Link(left, "=", right)
    yield from _within(_law(query, context), other)


_PROPERTIES: dict[str, Property] = {
    "mode": _mode,
    "mle": _mle,
    "estimate": _estimate,
}
