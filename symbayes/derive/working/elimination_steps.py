"""The working of integrating one unknown out of a joint density."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.conditions import Cases
from symbayes.algebra.nodes import Element, by_name, contains, symbols_of
from symbayes.algebra.written import LIKELIHOOD, Factors, Named, Terms, plain
from symbayes.derive.laws.joint import Elimination
from symbayes.derive.laws.terms import Term
from symbayes.derive.working.integral_steps import as_integral, show_integral, show_value
from symbayes.derive.working.wording import described
from symbayes.families.family import Member
from symbayes.kernels.integrated import Integrated
from symbayes.kernels.products import inverse, product
from symbayes.model.facts import Facts
from symbayes.model.laws import MemberLaw
from symbayes.model.working import Chain, Working


def show_elimination(work: Working, step: Elimination, facts: Facts, x: Expr) -> None:
    """The integral by itself, as a factor in `x`."""
    result = step.result
    is_array = result.variable is not None and result.variable.is_Matrix
    name = Named(product(step.untouched + result.factors), LIKELIHOOD, *(x.args if isinstance(x, Tuple) else [x]))
    each = " of each member" if step.of_each_member and isinstance(step.variable, Element) else ""
    if result.method == "listing" and not result.support.discrete:
        work.say("Summing over the values of {},", step.variable)
        work.chain(name).equals(facts.tidy(plain(name)))
    elif result.method == "mean" and result.found:
        work.say("Leave aside the terms in which a label picks {}.", step.variable)
        _show_mean(work, step.variable, result.found.member, result, result.value, facts, x)
    elif is_array and result.method == "moments" and symbols_of(result.parts[0].value).isdisjoint(symbols_of(x)):
        work.say("Leave aside the factor {}.", result.detail[0])
        share = product(result.factors + inverse(result.parts[0].factors))
        _show_mean(work, step.variable, result.parts[0].found.member, result, share, facts, x)  # type: ignore[union-attr]
    elif is_array:
        work.say(f"Integrating {{}} out{each} leaves a factor in {{}}.", step.variable, x)
        show_step(work, name, step, None, facts)
    else:
        work.say(f"{'Summing' if result.support.discrete else 'Integrating'} {{}} out{each},", step.variable)
        chain = work.chain(as_integral(result) if result.method not in ("terms", "components", "cases") else name)
        show_integral(chain, result, facts)
        show_value(chain, facts.tidy(result.value))


def show_added_noise(work: Working, step: Elimination, terms: Sequence[Term], facts: Facts) -> bool:
    """Each normal member has one normal observation about it. Then no integral need be written."""
    involved = [term for term in terms if term.mentions(step.variable)]
    laws = [term.variable.law for term in involved if term.variable and term.plates == involved[0].plates]
    if not step.of_each_member or len(involved) != 2 or len(laws) != 2:
        return False
    if not all(isinstance(law, MemberLaw) and law.traits.is_gaussian and not law.shape for law in laws):
        return False
    (centre, spread), (mean, noise) = (
        [plain(law.member.moment(m)[0]) for m in ("mean", "variance")] for law in laws if law.member
    )
    member, seen = (law.variable for law in laws)
    if mean != member or member in symbols_of(noise) or contains(Tuple(centre, spread, noise), Cases):
        return False
    variance = Terms(spread, noise)
    assert laws[0].member is not None
    density = Member(laws[0].member.family, [centre, variance]).density(seen)
    if symbols_of(density) != symbols_of(step.result.value):  # as when a condition has fixed one of them
        return False
    work.say("Each {} is {} plus independent normal noise, so the variances add.", seen, member)
    work.say("With {} integrated out, {} is normal with mean {} and variance {}.", member, seen, centre, variance)
    work.vouch(facts.tidy(step.result.value), "=", density)
    return True


def _show_mean(
    work: Working, name: Symbol, law: Member, result: Integrated, value: Expr, facts: Facts, x: Expr
) -> None:
    u, words = result.variable, described(law)
    g = Named(law.density(u), "g", u)
    work.say(f"The others give {{}} {words.template}.", name, *words.formulas)
    work.say("Call that {}. Averaging over it leaves the factor", g)
    relation = "∝" if facts.data.values_in(value) else "="  # which keeps `x` from being given its value here
    work.chain(result.support.integral(Factors(result.detail[0], g), u), sorted(symbols_of(x), key=by_name)).then(
        relation, value
    )


def show_step(work: Working, start: Expr, step: Elimination, left: Sequence[Symbol] | None, facts: Facts) -> Chain:
    """An elimination where there are arrays: from the density that is left to its kernel in `left`, or its value."""
    from symbayes.derive.working.array_steps import show_completion, show_removal

    if step.square:
        show_completion(work, step.square)
    return show_removal(work, start, step.result.times(step.untouched), left, facts)
