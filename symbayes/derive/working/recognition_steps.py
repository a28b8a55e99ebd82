"""The working from a kernel to the family that it belongs to, or else to its normalising constant."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.conditions import Cases, Extreme, Indicator
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.queries import DensityOf
from symbayes.algebra.written import Dotted, plain, rewritten
from symbayes.derive.working.integral_steps import show_integral, worked_out
from symbayes.derive.working.literals import Literals
from symbayes.derive.working.shorthand import LONG_TO_REUSE, LONG_TO_STATE, define, long_parts, named, parts_of
from symbayes.derive.working.square_steps import complete_square, complete_square_in_base, keep_typed_square, read_off
from symbayes.derive.working.wording import described, family_kernel
from symbayes.families.family import Member
from symbayes.kernels.integrated import written_down
from symbayes.kernels.naming import Normalised
from symbayes.kernels.products import Factor, factors_of, product
from symbayes.kernels.split import split
from symbayes.model.laws import Law
from symbayes.model.working import Chain, Working

if TYPE_CHECKING:
    from symbayes.kernels.spaces.integrals import NormalisedArray


def has_a_square(normalised: Normalised | NormalisedArray) -> bool:
    x = normalised.x
    return (
        isinstance(normalised, Normalised)
        and bool(normalised.found)
        and normalised.kernel.statistics.keys() - {x} == {x**2}
    )


def show_recognition(
    work: Working,
    chain: Chain,
    factors: list[Factor],
    normalised: Normalised | NormalisedArray,
    law: Law,
    literals: Literals | None = None,
) -> None:
    """Ends a chain whose last line is the product of `factors` at the kernel, and leads up to the law."""
    if not isinstance(normalised, Normalised):
        from symbayes.derive.working.array_steps import show_law

        show_law(work, chain, normalised, law)
        return
    x, facts, found = normalised.x, normalised.facts, normalised.found
    if found is None:
        if product(factors) != product(normalised.varying) or isinstance(chain.last, Dotted):
            relation = _relation(factors, normalised.varying, normalised)
            chain.then(relation, product(normalised.varying), "collect factors")
        _show_normaliser(work, normalised, law)
        return
    names, new = named(work, long_parts(found.member, x, (), LONG_TO_STATE))
    square = normalised.kernel.square_in(normalised.kernel.other_than())
    if square:
        parts = long_parts(found.member, x, (), LONG_TO_REUSE)
        more, also_new = named(work, {part: letter for part, letter in parts.items() if Tuple(*square).has(part)})
        names, new = names | more, new + also_new
    member = found.member.mapped(lambda expr: rewritten(expr, names))
    general = _in_first_form(member)
    completed, literals = None, literals or Literals(facts)
    if has_a_square(normalised):
        completed = complete_square(chain, factors, normalised.kernel, literals)
        if completed and literals and member.family.is_gaussian:
            keep_typed_square(work, completed, found.member, facts)
    elif square:
        complete_square_in_base(chain, factors, normalised.kernel, *square, names, facts)
    else:
        merges = len({base for base, _ in factors}) < len(factors)
        relation = _relation(factors, factors_of(family_kernel(found.member, x)[1], facts), normalised)
        kernel = family_kernel(general, x)[1]
        if member.family.is_catch_all:  # nobody knows its standard form by sight
            kernel, relation = product(normalised.varying), _relation(factors, normalised.varying, normalised)
        how = "constant on this range" if kernel == 1 else "collect exponents" if merges else "in the standard form"
        if _is_only_respelled(chain, factors, kernel, x):
            if contains(chain.last, Indicator) and (why := chain.steps[-1].reason):
                chain.note(f"the indicator is 1 here; {why.template}", *why.formulas)
            chain.steps[-1], chain.last = chain.steps[-1]._replace(right=kernel), kernel
        else:
            chain.then(relation, kernel, how)
    define(work, "where" if any(map(chain.last.has, new)) else "Write", new)
    name = described(member)
    if found.truncated:
        work.say(f"This is the kernel of {name.template}, truncated to {{}}.", *name.formulas, law.support.condition(x))
    elif completed and member.family.is_gaussian and not names:
        read_off(work, completed, member)
    elif general is not member:
        usual, changed = described(general), member.form.names[-1]
        work.say(f"This is the kernel of {usual.template}. Its {changed} is the reciprocal of that.", *usual.formulas)
    elif special := normalised.special_case():
        plainly = described(special)
        work.say(
            f"This is the kernel of {name.template}, which is {plainly.template}.", *name.formulas, *plainly.formulas
        )
    else:
        work.say(f"This is the kernel of {name.template}.", *name.formulas)
    work.say("Hence")


def _in_first_form(member: Member) -> Member:
    """Where the data add to the reciprocal of its last parameter, as they do to a gamma's rate and not to its scale."""
    first = member.in_form(member.family.forms[0])
    own, other = (plain(it.arguments[-1]) for it in (member, first))
    is_inverted = own.is_Pow and own.base.is_Add and own * other == 1 and not member.family.is_gaussian
    return first if is_inverted else member


def _is_only_respelled(chain: Chain, factors: list[Factor], kernel: Expr, x: Symbol) -> bool:
    """Whether the last line is one power with no parameter in it, which may as well be in the standard form at once."""
    powers = [factor for factor in factors if not isinstance(factor[0], Indicator)]
    is_dropping = bool(chain.steps and chain.steps[-1].relation == "∝" and chain.steps[-1].reason)
    return is_dropping and len(powers) == 1 and symbols_of(kernel) == {x} and product(powers) == plain(kernel)


def _show_normaliser(work: Working, normalised: Normalised, law: Law) -> None:
    integral, facts = normalised.kernel_integral, normalised.facts
    names, _ = named(work, parts_of(law, (), LONG_TO_STATE))
    total = "sum" if law.is_discrete else "integral"
    how = ":" if integral.is_closed or contains(integral.value, DensityOf) else ", which we leave to numerical methods:"
    work.say(f"To normalise this, divide by its {total}{how}")
    whole = written_down(normalised.varying, normalised.x, normalised.support)
    chain = work.chain(next(iter(names.values()), whole)).equals(whole)
    if integral.is_closed:
        show_integral(chain, integral, facts)
        chain.equals(worked_out(integral.value, facts))
    elif facts.data.is_numeric(number := facts.data.put_in(integral.value)):
        chain.then("≈", number)
    work.say("Hence")


def _relation(before: list[Factor], after: list[Factor], normalised: Normalised) -> str:
    x, support, facts = normalised.x, normalised.support, normalised.facts
    is_switched = any(base.is_Add and contains(base, Indicator) for base, _ in before)
    if is_switched or any(contains(part, (Cases, Extreme)) for factor in before for part in factor):
        return "∝"  # the case that the range selects may hold a constant
    first, second = (product(split(factors, x, support, facts).constant) for factors in (before, after))
    return "=" if first == second else "∝"
