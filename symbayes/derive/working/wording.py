"""Phrases and displays that several kinds of working share."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Add, Expr, S, Symbol, Tuple, log

from symbayes.algebra.calculus import Computed
from symbayes.algebra.conditions import TRUE, Equal, Stated
from symbayes.algebra.nodes import subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions, density_of, subject
from symbayes.algebra.rational import same
from symbayes.algebra.samples import SampleVariance, Total, in_totals
from symbayes.algebra.tidy import size, tidy
from symbayes.algebra.written import Approximate, Dotted, Factors, Fraction, Negated, Terms, folded, plain, rewritten
from symbayes.derive.working.numbers import is_awkward, readable, totals_behind_means
from symbayes.derive.working.shorthand import LONG_TO_STATE, named, parts_of
from symbayes.families.family import Member, X
from symbayes.model.data import Data
from symbayes.model.laws import Law
from symbayes.model.working import Chain, Sentence, Working

_SPOKEN = {
    "var": "variance",
    "cov": "covariance",
    "sd": "standard deviation",
    "p": "probability",
    "df": "degrees of freedom",
}


class FamilyRecalled(Sentence):
    """Such as "From (a), θ | x has a gamma distribution.", which a formula of that family may go on from."""


def listed(count: int, slot: str = "{}") -> str:
    """`{}, {} and {}`."""
    return in_a_list([slot] * count)


def in_a_list(phrases: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def hatted(name: str, mark: str = "hat") -> str:
    """The name of an estimate. That of `sigma^2` is `sigma_hat^2`."""
    stem, square, _ = name.partition("^2")
    return f"{stem}_{mark}{square}"


def article(word: str) -> str:
    return f"{'an' if word[0].lower() in 'aeio' else 'a'} {word}"


def spoken(parameter: str) -> str:
    """One word for a family's parameter."""
    return "variance" if parameter == "var" else parameter


def described(member: Member) -> Sentence:
    """`a gamma density with shape {} and rate {}`."""
    if (
        member.family.is_gaussian
        and any(node.is_Pow and not node.exp.is_Integer for node in subexpressions(Tuple(*member.arguments[1:])))
        and not member.arguments[0].is_Matrix
    ):
        member = member.in_form(member.family.forms[0]).mapped(tidy)  # a variance, in place of its root
    family, names = member.family, member.form.names
    kind = f"{article(family.title)} {'mass function' if family.discrete else 'density'}"
    if len(names) == 1 and member.arguments[0].is_Matrix:
        return Sentence(f"{kind} with parameter {{}}", member.arguments)
    if list(names) == ["lower", "upper"]:
        return Sentence(f"{kind} from {{}} to {{}}", member.arguments)
    if any(len(name) < 3 and name not in ("sd", "df") for name in names):
        return Sentence(f"{kind} with parameter{'s' if len(names) > 1 else ''} {listed(len(names))}", member.arguments)
    slots = [f"{{}} {_SPOKEN[name]}" if name == "df" else f"{_SPOKEN.get(name, name)} {{}}" for name in names]
    return Sentence(f"{kind} with {in_a_list(slots)}", member.arguments)


def family_kernel(member: Member, x: Symbol) -> tuple[Expr, Expr]:
    """The member's density as its family writes it, cut into the constant and the kernel."""
    constant, kernel = _separated(Member(member.family, list(map(symbol, member.form.names)), member.form).density(X))
    values = {**dict(zip(map(symbol, member.form.names), member.arguments, strict=True)), X: x}
    return folded(rewritten(constant, values)), folded(rewritten(kernel, values))


def side_by_side(*factors: Expr) -> Expr:
    kept = [factor for factor in factors if factor != 1]
    return Factors.of(kept)


def weighted_sum(terms: Sequence[tuple[Expr, Expr]]) -> Expr:
    """Each coefficient times its term, kept apart, with the minus signs out in front."""
    written = []
    for coefficient, term in (
        (c, part) for c, whole in terms for part in (Add.make_args(whole) if c == 1 else [whole])
    ):
        negative = all(part.could_extract_minus_sign() for part in Add.make_args(coefficient))
        coefficient = -coefficient if negative else coefficient
        if not term.is_Add and term.could_extract_minus_sign():
            negative, term = not negative, -term
        top, bottom = term.as_numer_denom()
        stays_apart = coefficient.is_Add or isinstance(coefficient, Total) and isinstance(term, log)
        above = side_by_side(coefficient, top) if stays_apart else coefficient * top
        whole = above if bottom == 1 else Fraction(above, bottom) if stays_apart else coefficient * term
        written.append(Negated(whole) if negative else whole)
    return Terms.of(written)


def sum_of(terms: Sequence[Expr]) -> Expr:
    """The terms in this order, each negative one subtracted."""
    signed = [Negated(-term) if k and term.could_extract_minus_sign() else term for k, term in enumerate(terms)]
    return Terms.of(signed)


def dotted(factors: Sequence[Expr]) -> Expr:
    return Dotted.of(factors)


def with_values(values: dict[Expr, Expr], data: Data | None = None) -> Sentence:
    """`With n = 100 and y = 2`."""
    pairs = sorted(values.items(), key=lambda pair: (size(pair[0]), pair[0].name if pair[0].is_Symbol else ""))
    exact = {mean: Fraction(total, values[mean.size]) for mean, total in totals_behind_means(values).items()}
    exact |= {name: Approximate(name) for name in values if isinstance(name, Computed)}
    variances = (node for summary in (data.summaries if data else ()) for node in summary.atoms(SampleVariance))
    for variance in variances:  # a sum of squares that was given as a standard deviation
        squares = Factors(Terms(variance.size, S.NegativeOne), variance)
        for name in (
            name for name in values if isinstance(name, Total) and same(in_totals(name), in_totals(plain(squares)))
        ):
            exact[name] = Stated(squares, readable(values[name]), "≈" if is_awkward(values[name]) else "=")
    short = [
        Equal(name, value if name.is_Symbol else exact.get(name, readable(value)))
        for name, value in pairs
        if size(value) < 4 or isinstance(name, Computed)
    ]
    return Sentence(
        f"With {listed(len(short))}" if len(short) == len(values) else "With the data",
        tuple(short) if len(short) == len(values) else (),
    )


def state_law(work: Working, quantity: Expr, conditions: Conditions, law: Law) -> None:
    """Displays `theta | y ~ Beta(...)`, or the density where the law has no name."""
    law = in_short(work, law)
    if (written := law.written()) is not None:
        work.chain(subject(quantity, conditions)).then("~", written)
    else:
        varying = [] if law.normalised else sorted(symbols_of(law.variable), key=str)
        inside = TRUE if law.atoms else law.support.condition(law.variable)
        where = [inside] if inside != TRUE else []
        chain = work.chain(density_of(quantity, conditions, law.variable), varying=varying, where=where)
        chain.then("=" if law.normalised else "∝", law.density_everywhere() if law.atoms else law.density)
        if where:
            chain.note("for {}", inside)


def in_short(work: Working, law: Law) -> Law:
    """With the names that its very long parameters have already been given."""
    names, _ = named(work, parts_of(law, (), LONG_TO_STATE), only_known=True)
    return law.mapped(lambda expr: rewritten(expr, names)) if names else law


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


def lead_in(work: Working, template: str, *formulas: Expr) -> None:
    """Starts a sentence; or goes on with the one before, if that started in the same way."""
    said = (block for block in reversed(work.blocks) if isinstance(block, Sentence) and block.template != "and")
    goes_on = work.blocks and isinstance(work.blocks[-1], Chain) and next(said, None) == Sentence(template, formulas)
    work.say(*(["and"] if goes_on else [template, *formulas]))


def lead_from_family(work: Working, template: str) -> None:
    """As `lead_in`, unless the family has just been named."""
    if work.blocks and isinstance(last := work.blocks[-1], FamilyRecalled):
        work.blocks[-1] = Sentence(f"{last.template[:-1]}, so", last.formulas)
    else:
        lead_in(work, template)
