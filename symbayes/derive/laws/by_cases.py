"""A posterior that is in no family as it stands, but is in one for each value of a binary observation."""

from __future__ import annotations

from sympy import S, Symbol

from symbayes.algebra.conditions import Equal, Indicator
from symbayes.algebra.nodes import Element, contains, symbols_of
from symbayes.derive.context import Context, Found
from symbayes.derive.working.lemmas import cited
from symbayes.derive.working.posterior_steps import Bayes, show_kernel
from symbayes.derive.working.wording import article, state_law
from symbayes.kernels.naming import Impossible, Normalised
from symbayes.kernels.products import substituted
from symbayes.model.laws import either
from symbayes.model.working import Chain, Working


def by_binary_cases(bayes: Bayes, whole: Normalised, context: Context) -> Found | None:
    """As a latent normal is cut off on one side or the other by the sign that was seen."""
    x, facts = bayes.x, bayes.facts
    gates = (symbols_of(base) for base, _ in whole.varying if contains(base, Indicator))
    switches = {name for names in gates for name in names if name != x and _is_open_bit(name, context)}
    if len(switches) != 1 or bayes.eliminations:
        return None
    (bit,) = switches
    cases = [Equal(bit, S.One), Equal(bit, S.Zero)]
    try:
        halves = [
            Normalised(substituted(bayes.factors, {bit: case.right}, facts), x, whole.support, facts) for case in cases
        ]
    except Impossible:
        return None
    if not all(half.found and not half.provided for half in halves):
        return None
    laws = [half.law() for half in halves]
    law = either(cases[0], *laws)

    def explain(work: Working) -> None:
        show_kernel(work, bayes, whole)
        work.cases = []
        for case, part in zip(cases, laws, strict=True):
            assert part.member is not None
            kernel = f"{article(part.member.family.title)} density"
            work.say(f"If {{}}, this is the kernel of {kernel} on {{}}, so", case, part.support.condition(x))
            with work.provided([case]):
                state_law(work, x, bayes.conditions, part)
            assert isinstance(line := work.blocks[-1], Chain)
            work.cases.append(line)

    return cited(x, bayes.conditions, law, explain)


def _is_open_bit(name: Symbol, context: Context) -> bool:
    model = context.model
    is_random = not isinstance(name, Element) and model.owner(name) in model.variables
    return is_random and model.law_of(name).traits.is_binary and not context.data.values_in(name)
