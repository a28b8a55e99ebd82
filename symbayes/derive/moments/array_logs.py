"""The terms of the log density of a vector or a matrix, and the means that its family declares for them."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Expr, Integer, S, Symbol, log

from symbayes.algebra.matrices.arithmetic import described, fits
from symbayes.algebra.matrices.entries import at_position, entry_sum, has_position
from symbayes.algebra.matrices.nodes import SIMPLEX, Entry, J, shape_of
from symbayes.algebra.matrices.polynomials import split_off
from symbayes.algebra.matrices.words import is_equal
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import plain, rewritten
from symbayes.derive.context import Answer
from symbayes.derive.working.wording import article
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.spaces.powers import opened, summands
from symbayes.model.array_laws import member_of
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.working import Working


def refuse_other_space(x: Symbol, z: Symbol) -> None:
    """For a divergence."""
    if not (x.is_Matrix or z.is_Matrix):
        return
    if not (x.is_Matrix and z.is_Matrix and all(map(fits, shape_of(x), shape_of(z)))):
        raise DoesNotExist(f"the divergence does not exist: one is {described(x)}, and the other {described(z)}")
    if (x.space, x.total) != (z.space, z.total):
        raise CannotDerive("the divergence is found only where the two distributions have the same support")


def array_log_terms(law: Law, facts: Facts) -> Iterator[tuple[Expr, Expr]]:
    """Coefficients and statistics. One that holds `J` is summed over `J`."""
    x = law.variable
    for base, exponent in opened(member_of(law).density(x), facts):
        for part in summands(exponent) if x in symbols_of(exponent) else [exponent]:
            for term in spelled_out(part * log(base), x):
                if x in symbols_of(term):
                    yield split_off(term, x)
                else:
                    yield entry_sum(term, x.shape[0]) if has_position(term) else term, S.One


def spelled_out(term: Expr, x: Symbol) -> list[Expr]:
    if has_position(term) and S(x.shape[0]).is_Integer:
        return [at_position(term, Integer(k + 1)) for k in range(x.shape[0])]
    return [term]


def declared_log_mean(query: Expr, statistic: Expr, law: Law) -> Answer | None:
    """The mean of this logarithm, if it is the one that the family declares."""
    x, member = law.variable, member_of(law)
    if not member.family.mean_log or statistic.func is not log:
        return None
    own, formula = member.written(member.family.mean_log, x=x)
    if x.space == SIMPLEX and isinstance(cell := statistic.args[0], Entry) and cell.whole == x:
        formula = at_position(plain(formula), cell.args[-1])
    elif x.space == SIMPLEX or not (plain(own) == statistic or is_equal(plain(own).args[0], statistic.args[0])):
        return None

    def explain(work: Working) -> None:
        if work.is_uncited(("mean of a logarithm", x, member.arguments)):
            work.say(f"Differentiating the normalising constant of {article(member.family.title)} density gives")
        place = S.One if has_position(statistic) else J
        work.chain(rewritten(query, {J: place})).equals(at_position(formula, place))
        if has_position(statistic):
            work.say("and likewise for the other entries.")

    return Answer(plain(formula), explain)
