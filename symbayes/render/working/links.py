"""A chain's steps, printed, without those that would say nothing."""

from __future__ import annotations

import re
from typing import NamedTuple

from sympy import Expr

from symbayes.algebra.conditions import Cases
from symbayes.algebra.nodes import Label, contains, symbols_of
from symbayes.algebra.queries import Query
from symbayes.algebra.written import Filled, Fraction, Named, plain
from symbayes.model.working import Chain, Step
from symbayes.outcome import Prose
from symbayes.render.formulas.ink import RELATED, Ink, joined
from symbayes.render.formulas.numbers import terminating
from symbayes.render.formulas.rounding import shows_rounding
from symbayes.render.printer import Printer
from symbayes.render.working.arithmetic import reproducible, unreduced

_SPACING = re.compile(r"\\cdot(?! \d| \\frac)|\\[,!]| ")
_MASS = re.compile(r"^p\((?=(?:(?!\\mid).)*=)")
_SMALL = 40  # a denominator
_FILLING = "put in the values"
_LONGEST_NUMBER = 26  # characters; a longer fraction tells a reader nothing that its decimal does not


class Link(NamedTuple):
    relation: str
    right: Ink
    reason: Prose = ()
    boxed: bool = False
    evident: str = ""  # a reason that goes without saying on a page
    is_open: bool = False  # it still holds a query, and so is no result


class PrintedChain(NamedTuple):
    start: Ink
    links: list[Link]
    inline: bool
    boxed: bool  # whether any of it is a result

    @property
    def in_one_row(self) -> Ink:
        whole = self.start
        for link in self.links:
            whole = joined([whole, link.right], RELATED[link.relation])
        return whole


def printed_chain(chain: Chain, printer: Printer) -> PrintedChain:
    if isinstance(chain.start, Named) and chain.start.name == "decision" and isinstance(chain.last, Label | Cases):
        return PrintedChain(printer.ink(chain.last), [], False, any(step.boxed for step in chain.steps))
    start = printer.ink(chain.start)
    links: list[Link] = []
    sides, is_rounded = reproducible(chain.steps, printer), False
    for step, side, following in zip(chain.steps, sides, (*chain.steps[1:], None), strict=False):
        link = printed_link(step, printer)
        if is_rounded and link.relation == "=":
            link = link._replace(relation="≈")
        is_rounded = link.relation == "≈"  # if this step is left out, the next one says so
        if following and following.relation == "≈" and step.relation == "=" and _is_of_halves(step.right, printer):
            side = Fraction(*step.right.as_numer_denom())
            step = step._replace(right=side)
        is_foreign = following and following.relation == "≈" and _is_foreign(step, link, printer)
        if is_foreign and (side := unreduced(step.left, printer)) is None:
            continue
        link = link._replace(right=printer.ink(side))
        if link.relation in ("=", "∝", "≈") and _are_alike(link.right, links[-1].right if links else start):
            if links:
                links[-1] = links[-1]._replace(boxed=links[-1].boxed or link.boxed)
        elif (
            not links
            and following
            and link.relation == "="
            and not link.reason
            and _only_reorders(Link("=", start), link)
        ):
            pass
        elif links and link.relation == "=" and not link.reason and _only_reorders(links[-1], link):
            links[-1] = links[-1]._replace(right=link.right, boxed=link.boxed)
        elif not (following and following.relation == "≈" and _is_unwieldy(step, link)):
            links.append(link)
        else:
            continue
        is_rounded = False
    return PrintedChain(start, links, chain.inline, any(step.boxed for step in chain.steps))


def _are_alike(first: Ink, second: Ink) -> bool:
    return first.text == second.text or _look(first) == _look(second)


def _look(formula: Ink) -> str:
    """Its LaTeX without spacing, or a dot that could be left out. A mass `p(y = 1)` looks like `P(y = 1)`."""
    return _MASS.sub("P(", _SPACING.sub("", formula.latex))


def _only_reorders(earlier: Link, link: Link) -> bool:
    """Such as `1/(n + 1) = 1/(1 + n)`."""
    is_plain = earlier.relation == "=" and not earlier.reason and not earlier.boxed
    return is_plain and sorted(_look(earlier.right)) == sorted(_look(link.right))


def printed_link(step: Step, printer: Printer) -> Link:
    relation, right = step.relation, step.right
    if relation == "≈":
        right, is_exact = printer.decimals(right)
        relation = "=" if is_exact else relation
    values, digits = printer.notation.values, printer.settings.digits
    if relation == "=" and any(shows_rounding(side, values, digits) for side in (step.left, right)):
        relation = "≈"
    reason = printer.prose(step.reason) if step.reason else ()
    return Link(
        relation, printer.ink(right), reason, step.boxed, _evident_reason(step), contains(plain(step.right), Query)
    )


def _evident_reason(step: Step) -> str:
    if step.relation == "≈":
        return "as a decimal"
    if isinstance(step.right, Filled):
        return _FILLING
    return "work it out" if isinstance(step.left, Filled) else ""


def _is_of_halves(number: Expr, printer: Printer) -> bool:
    """Such as `1981/2048`, whose decimal is exact but has to be cut short."""
    is_dyadic = number.is_Rational and number.p > 0 and 4096 % number.q == 0
    return bool(is_dyadic and number.q > 1 and terminating(number, printer.settings.digits + 2) is None)


def _is_foreign(step: Step, link: Link, printer: Printer) -> bool:
    """Among decimals, such a fraction as `57/401` has nothing of the `11.4/80.2` that it came from."""
    is_fraction = step.relation == "=" and step.right.is_Rational and "/" in link.right.text
    return bool(is_fraction and printer.notation.decimals and max(step.right.q, abs(step.right.p) / 10) > _SMALL)


def _is_unwieldy(step: Step, link: Link) -> bool:
    """A very long number, a decimal that the next step would only cut short, or a list that is half in decimals."""
    if step.right.is_Matrix and not symbols_of(step.right):
        return "/" in link.right.text and "." in link.right.text
    is_long = len(link.right.text) > _LONGEST_NUMBER or re.fullmatch(r"-?\d*\.\d+", link.right.text)
    is_long = is_long or re.fullmatch(r"-?\d{4,}/\d{5,}", link.right.text)
    return bool(step.relation == "=" and step.right.is_Rational and is_long)


def with_fraction_boxed(chain: PrintedChain) -> PrintedChain:
    """A simple fraction is the result as much as its decimal is."""
    if len(chain.links) < 2:
        return chain
    exact, decimal = chain.links[-2:]
    if not (decimal.boxed and re.fullmatch(r"-?\d+/\d\d?", exact.right.text)) or decimal.reason:
        return chain
    both = joined([exact.right, decimal.right], RELATED[decimal.relation])
    return chain._replace(links=[*chain.links[:-2], exact._replace(right=both, boxed=True)])


def shortened(chain: PrintedChain, keep_first: bool) -> PrintedChain:
    """Without reasons, and without the steps on the way. A decimal keeps the exact result before it."""
    links = chain.links
    kept = {len(links) - 1, *([0] if keep_first else ())} | {place for place, link in enumerate(links) if link.boxed}
    if (
        len(links) > 1
        and links[-1].relation == "≈"
        and len(links[-2].right.text) < 40
        and links[-2].evident != _FILLING
        and not links[-2].is_open
    ):
        kept.add(len(links) - 2)
    short: list[Link] = []
    passed = "="
    for place, link in enumerate(links):
        following = links[place + 1].relation if place + 1 < len(links) else "="
        passed = link.relation if passed == "=" else passed
        # Two relations make one only if they are the same, or one of them is an equality.
        if place in kept or "=" not in (passed, following) and passed != following:
            short.append(Link(passed, link.right, link.reason if link.reason[:1] == ("for ",) else (), link.boxed))
            passed = "="
    return chain._replace(links=short)
