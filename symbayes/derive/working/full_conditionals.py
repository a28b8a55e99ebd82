"""The end of the working of a full conditional that no family names: a kernel, or a label's probabilities."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.conditions import TRUE, Equal, InRange
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import At, Index, index, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import ProbabilityOf, density_of
from symbayes.algebra.samples import Plate, Total, index_of, plate_of
from symbayes.algebra.written import Dotted, Fraction, Named, Subscripts, Terms, plain, rewritten
from symbayes.derive.context import Found
from symbayes.derive.working.posterior_steps import Bayes, opening, show_eliminations, show_kernel
from symbayes.derive.working.wording import cited, listed, side_by_side, state_law
from symbayes.kernels.naming import Normalised
from symbayes.kernels.products import product
from symbayes.model.data import Data
from symbayes.model.laws import Law, MemberLaw, TableLaw
from symbayes.model.working import Working


def left_open(bayes: Bayes, normalised: Normalised, law: Law) -> Found | None:
    """The law with this working, if it is a full conditional in symbols: no table or constant would make it clearer."""
    data = bayes.facts.data.without([bayes.x])
    if not bayes.conditions.are_the_others or not is_in_symbols(law, data):
        return None
    return cited(bayes.x, bayes.conditions, law, lambda work: _show(work, bayes, normalised))


def is_in_symbols(law: Law, data: Data) -> bool:
    formulas = data.put_in(plain(Tuple(law.density, *(mass for _, mass in law.atoms))))
    names = symbols_of(formulas) - {law.variable}
    return any(type(name) is not Index and getattr(name, "sample", name) not in data.symbols for name in names)


def by_values(bayes: Bayes, weights: Sequence[tuple[Expr, Expr]], law: Law) -> Found | None:
    """Likewise, for a few values, each with the product of the factors there."""
    x, conditions = bayes.x, bayes.conditions
    if not conditions.are_the_others or not is_in_symbols(law, bayes.facts.data.without([x])):
        return None

    def explain(work: Working) -> None:
        if bayes.eliminations:
            show_eliminations(work, bayes, TRUE)
        else:
            work.say(opening(bayes), x)
            labels = side_by_side(*dict.fromkeys(term.label for term in bayes.terms))
            work.chain(density_of(x, conditions), varying=[x]).proportional(labels)
        letter, points = _unused("qrsu", bayes), [point for point, _ in weights]
        names = [Named(bayes.facts.tidy(weight), letter, Subscripts(point)) for point, weight in weights]
        work.say(f"At {listed(len(points))} this is", Equal(x, points[0]), *points[1:])
        for name in names:
            work.chain(name).equals(name.args[0])
        work.say("Dividing by their sum,")
        shares = [Fraction(name, Terms(*names)) for name in names]
        if law.member:
            state_law(work, x, conditions, MemberLaw(x, law.member.mapped(lambda _: shares[1])))
        else:
            state_law(work, x, conditions, TableLaw(x, list(zip(points, shares, strict=True))))

    return cited(x, conditions, law, explain)


def _show(work: Working, bayes: Bayes, normalised: Normalised) -> None:
    x, support = bayes.x, normalised.support
    chain, factors = show_kernel(work, bayes, normalised)
    kernel, is_finite = product(normalised.varying), support.discrete and support.is_bounded
    if is_finite and isinstance(x, At):
        _show_label(work, bayes, support, kernel)
        return
    if product(factors) != kernel or isinstance(chain.last, Dotted):
        chain.proportional(kernel, "collect factors")
    if is_finite:
        work.say("Dividing this by its sum over the values of {} gives their probabilities.", x)
    else:
        work.say("We find no standard family with this kernel, so it is left as it is.")


def _show_label(work: Working, bayes: Bayes, support: Support, kernel: Expr) -> None:
    x, first = bayes.x, _unused("kljc", bayes)
    value, running = symbol(first), index(_unused("lrsu", bayes, first))
    inside = InRange(value, support.lower, support.upper)
    total = Total(rewritten(kernel, {x: running}), plate_of(running, support.lower, support.upper))
    work.say("Dividing by the sum over the values of {},", x)
    last = work.chain(ProbabilityOf(Equal(x, value), bayes.conditions, x), where=[inside])
    last.equals(Fraction(rewritten(kernel, {x: value}), total)).note("for {}", inside)


def _unused(letters: str, bayes: Bayes, *others: str) -> str:
    formulas = Tuple(*(term.whole_written for term in bayes.terms), *bayes.conditions.observed)
    bound: set[Symbol] = {index_of(node) for node in subexpressions(formulas) if isinstance(node, Plate)}
    taken = {*others, *(name.name.partition("[")[0].rstrip("0123456789") for name in symbols_of(formulas) | bound)}
    return next((letter for letter in letters if letter not in taken), f"{letters[0]}_prime")
