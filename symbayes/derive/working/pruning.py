"""Takes out of a finished piece of working what its reader has seen before, or will not need."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import combinations

from sympy import Basic, Expr

from symbayes.algebra.calculus import Computed, IntegralOf
from symbayes.algebra.conditions import Follows
from symbayes.algebra.nodes import subexpressions
from symbayes.algebra.queries import Distribution, Query
from symbayes.algebra.written import Approximate, Filled, Named, plain
from symbayes.model.ledger import ABOVE
from symbayes.model.working import Chain, Sentence, Working, formulas_in


class InBothForms(Sentence):
    """A law that is cited in letters and in numbers."""


class InEitherForm(InBothForms):
    """The same, where the reader has seen its numbers before."""


def abridge_repeats(work: Working) -> None:
    """Two arguments may share a stretch of algebra. The second gives only its ends."""
    for before, chain in zip([None, *work.blocks], list(work.blocks), strict=False):
        if not isinstance(chain, Chain):
            continue
        _cite_integrand(work, chain)
        is_algebra = {step.relation for step in chain.steps} in ({"="}, {"∝"}, {"=", "∝"}, {"=", "≈"})
        if is_algebra and (chain.steps[2:] or any(step.reason for step in chain.steps[1:])):
            start = chain.start.name if isinstance(chain.start, Named) else chain.start  # whatever it stands for
            key = (start, *(plain(step.right) for step in chain.steps))
            if not work.is_new(key):
                abridge(chain, as_in(work.place_of(key)))
                if isinstance(before, Chain) and _says_the_same(before, chain):
                    work.blocks.remove(chain)


def _cite_integrand(work: Working, chain: Chain) -> None:
    """Prior times likelihood has been brought to its kernel once already, if the evidence came first."""
    forms = [step.right for step in chain.steps]
    if len(forms) > 2 and chain.steps[0].relation == "∝" and (key := _integrand(forms[1], chain.last)) in work.shown:
        place = work.place_of(key)
        reason = Sentence("as in the integral {}" if place == ABOVE else "as in the integral of {}", (place,))
        chain.steps[1:] = [chain.steps[-1]._replace(left=forms[0], relation="∝", reason=reason)]
    bodies = [node.body for form in forms for node in subexpressions(form) if isinstance(node, IntegralOf)]
    for first, last in combinations(bodies, 2):
        work.shown.add(_integrand(first, last))


def _integrand(product: Expr, kernel: Expr) -> Hashable:
    return "integrand", plain(product), plain(kernel)


def _says_the_same(first: Chain, second: Chain) -> bool:
    return (first.start, plain(first.last)) == (second.start, plain(second.last)) and not second.steps[-1].boxed


def abridge(chain: Chain, reason: Sentence | None = None) -> None:
    relation = "∝" if any(step.relation == "∝" for step in chain.steps) else chain.steps[-1].relation
    chain.steps = [chain.steps[-1]._replace(left=chain.start, relation=relation, reason=reason)]


def as_in(place: Expr) -> Sentence:
    return Sentence("as {}" if place == ABOVE else "as in {}", (place,))


def drop_unused_letters(work: Working) -> None:
    """A law is cited in numbers alone if nothing that follows has its letters."""
    for at, block in enumerate(work.blocks):
        if isinstance(block, InBothForms):
            place, (about, in_letters), in_numbers = block.formulas[0], block.formulas[1].args, block.formulas[2]
            later = {name for formula in formulas_in(*work.blocks[at + 1 :]) for name in _letters(formula)}
            if later.isdisjoint(_letters(in_letters)):
                work.blocks[at] = Sentence("From {}, {}.", (place, Follows(about, in_numbers)))
            elif isinstance(block, InEitherForm):
                work.blocks[at] = Sentence("From {}, {}.", block.formulas[:2])


def _letters(formula: Basic) -> Iterator[Basic]:
    """Those that are printed as a part of some arithmetic."""
    if formula.is_Symbol:
        yield formula
    elif not isinstance(formula, Query | Named | Computed | Approximate | Filled):
        for part in formula.args[isinstance(formula, Distribution) :]:
            yield from _letters(part)
