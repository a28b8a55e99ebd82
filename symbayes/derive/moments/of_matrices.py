"""Averages of what is linear in a random matrix or in its inverse, and of its determinant."""

from __future__ import annotations

from sympy import Add, Expr, S, Symbol, Tuple, log

from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import inverse
from symbayes.algebra.matrices.entries import in_entries
from symbayes.algebra.matrices.nodes import ArraySymbol, Entry
from symbayes.algebra.matrices.polynomials import NotPolynomial
from symbayes.algebra.nodes import contains, subexpressions, symbols_of
from symbayes.algebra.queries import Conditions, MeanOf
from symbayes.algebra.rational import linear_in
from symbayes.algebra.written import plain, substitute
from symbayes.derive.context import Answer, Context, Found, saying
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.moments.array_logs import declared_log_mean
from symbayes.derive.moments.expectation import existing
from symbayes.derive.working.wording import article
from symbayes.errors import DoesNotExist
from symbayes.kernels.any_space import integral_over, value_of
from symbayes.kernels.products import factors_of
from symbayes.kernels.spaces.collect import tidied
from symbayes.kernels.spaces.kernel import Singular
from symbayes.kernels.spaces.powers import opened
from symbayes.model.array_laws import member_of
from symbayes.model.working import Working


def matrix_average(
    query: Expr, sides: list[Expr], x: ArraySymbol, found: Found, conditions: Conditions, context: Context
) -> Answer:
    if isinstance(query, MeanOf) and contains(sides[0], nodes.Det):
        return _with_determinant(query, sides[0], found, conditions, context)
    member = member_of(found.law)
    facts, title = context.facts(conditions), article(member.family.title)
    if isinstance(query, MeanOf):
        g, letter = sides[0], x
        if _degree(g, x, x) != 1:
            letter = inverse(x)
            if _degree(g, x, letter) != 1:
                raise NotPolynomial
            found = law_of(letter, conditions, context)
            member = found.law.member  # type: ignore[assignment]
        formula = existing(member, "mean", query, facts, context)
        value = tidied(substitute(g, {letter: plain(formula)}), facts)
        lead = f"By the formula for the mean of {article(member.family.title)} distribution,"
        first = formula if g == letter else value
    else:
        if any(side.is_Matrix for side in sides):
            raise NotPolynomial
        lines = [_entries_in(in_entries(side), x) for side in (sides[0], sides[-1])]
        terms = []
        for (one, a), (other, b) in ((p, q) for p in lines[0].items() for q in lines[1].items()):
            places = dict(zip("abcd", (*one.args[1:], *other.args[1:]), strict=True))
            terms.append(a * b * plain(existing(member, "variance", query, facts, context, **places)))
        first = value = facts.tidy(Add(*terms))
        lead = f"By the formula for the covariance of two entries of {title} matrix,"

    def explain(work: Working) -> None:
        found.explain(work)
        work.say(lead)
        work.chain(query, inline=True).equals(first).equals(value)

    return Answer(value, explain)


def _with_determinant(query: Expr, g: Expr, found: Found, conditions: Conditions, context: Context) -> Answer:
    """Of a line in the log determinant of a matrix, or of a power of its determinant. Raises `NotPolynomial`."""
    x, facts = found.law.variable, context.facts(conditions)
    title, statistic = article(member_of(found.law).family.title), log(nodes.Det(x))
    if (
        (line := linear_in(g, statistic))
        and x not in symbols_of(Tuple(*line))
        and (declared := declared_log_mean(query, statistic, found.law))
    ):
        value = line[0] * declared.value + line[1]
        why = f"Differentiating the normalising constant of {title} density by its degrees of freedom gives"
    else:
        factors = opened(g, facts)
        if any(x in symbols_of(Tuple(base, e)) and (base != nodes.Det(x) or x in symbols_of(e)) for base, e in factors):
            raise NotPolynomial
        try:
            step = integral_over([*factors_of(found.law.density, facts), *factors], x, Support(), facts)
        except Singular as error:
            raise DoesNotExist(f"{{}} does not exist: {error.message}", query, *error.formulas) from None
        context.provide(step.provided)
        value = value_of(step.factors, facts)
        why = "A power of the determinant only changes the degrees of freedom, so this is a ratio of two constants:"
    return Answer(facts.tidy(value), saying(why)).after(found.explain)


def _degree(g: Expr, x: Symbol, letter: Expr) -> int:
    """In the matrix or its inverse; 2 stands for anything that is not linear."""
    if g == letter or x not in symbols_of(g):
        return int(g == letter)
    degrees = [_degree(arg, x, letter) for arg in g.args]
    if g.is_Add or isinstance(g, nodes.ArraySum | nodes.Entry | nodes.Trace | nodes.Transpose):
        return max(degrees)
    return sum(degrees) if g.is_Mul or isinstance(g, nodes.ArrayProduct | nodes.Inner) else 2


def _entries_in(g: Expr, x: Symbol) -> dict[Expr, Expr]:
    cells = {node for node in subexpressions(g) if isinstance(node, Entry) and node.whole == x}
    lines = {cell: linear_in(g, cell) for cell in sorted(cells, key=str)}
    if _degree(g, x, x) != 1 or x in symbols_of(substitute(g, dict.fromkeys(cells, S.Zero))):
        raise NotPolynomial
    return {cell: line[0] for cell, line in lines.items() if line}
