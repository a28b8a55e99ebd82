"""Phrases and displays that several kinds of working share."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import symbol, symbols_of
from symbayes.algebra.queries import Conditions, density_of, subject
from symbayes.algebra.written import Dotted, Factors, Fraction, plain, rewritten
from symbayes.derive.context import Found
from symbayes.families.family import Member, X
from symbayes.model.laws import Law
from symbayes.model.working import Explain, Sentence, Working

_SPOKEN = {"var": "variance", "sd": "standard deviation", "p": "probability", "df": "degrees of freedom"}


def listed(count: int, slot: str = "{}") -> str:
    """`{}, {} and {}`."""
    return " and ".join(filter(None, [", ".join([slot] * (count - 1)), slot])) if count else ""


def article(word: str) -> str:
    return f"{'an' if word[0].lower() in 'aeio' else 'a'} {word}"


def described(member: Member) -> Sentence:
    """`a gamma density with shape {} and rate {}`."""
    family, names = member.family, member.form.names
    kind = f"{article(family.title)} {'mass function' if family.discrete else 'density'}"
    if any(len(name) < 3 and name not in ("sd", "df") for name in names):
        return Sentence(f"{kind} with parameter{'s' * (len(names) > 1)} {listed(len(names))}", member.arguments)
    slots = [f"{{}} {_SPOKEN[name]}" if name == "df" else f"{_SPOKEN.get(name, name)} {{}}" for name in names]
    return Sentence(f"{kind} with {' and '.join(filter(None, [', '.join(slots[:-1]), slots[-1]]))}", member.arguments)


def family_kernel(member: Member, x: Symbol) -> tuple[Expr, Expr]:
    """The member's density as its family writes it, cut into the constant and the kernel."""
    constant, kernel = _separated(Member(member.family, list(map(symbol, member.form.names)), member.form).density(X))
    values = {**dict(zip(map(symbol, member.form.names), member.arguments, strict=True)), X: x}
    return rewritten(constant, values), rewritten(kernel, values)


def side_by_side(*factors: Expr) -> Expr:
    kept = [factor for factor in factors if factor != 1]
    return Factors(*kept) if len(kept) > 1 else kept[0] if kept else S.One


def dotted(factors: Sequence[Expr]) -> Expr:
    return Dotted(*factors) if len(factors) > 1 else factors[0] if factors else S.One


def equations(values: dict[Expr, Expr]) -> Sentence:
    """`n = 100 and y = 2`."""
    return Sentence(listed(len(values)), tuple(Equal(name, value) for name, value in values.items()))


def state_law(work: Working, quantity: Expr, conditions: Conditions, law: Law) -> None:
    """Displays `theta | y ~ Beta(...)`, or the density where the law has no name."""
    if (written := law.written()) is not None:
        work.chain(subject(quantity, conditions)).then("~", written)
    else:
        chain = work.chain(density_of(quantity, conditions, law.variable), varying=[] if law.normalised else [law.variable])
        chain.then("=" if law.normalised else "∝", law.density)


def cited(quantity: Expr, conditions: Conditions, law: Law, derivation: Explain) -> Found:
    """A law whose derivation is shown once in a problem."""

    def explain(work: Working) -> None:
        if work.is_new(law_key(quantity, conditions, law)):
            derivation(work)
        elif work.is_uncited(law_key(quantity, conditions, law)):
            work.say("We found above that")
            state_law(work, quantity, conditions, law)

    return Found(law, explain)


def law_key(quantity: Expr, conditions: Conditions, law: Law) -> Hashable:
    return (quantity, frozenset(conditions.args), plain(law.density), tuple(law.atoms), law.support)


def _separated(density: Expr) -> tuple[Expr, Expr]:
    if X not in symbols_of(density):
        return density, S.One
    if isinstance(density, Factors):
        constants, kernels = zip(*map(_separated, density.args), strict=True)
        return side_by_side(*constants), side_by_side(*kernels)
    if isinstance(density, Fraction):
        tops, bottoms = map(_separated, density.args)
        constant, kernel = (top if low == 1 else Fraction(top, low) for top, low in zip(tops, bottoms, strict=True))
        return constant, kernel
    return S.One, density
