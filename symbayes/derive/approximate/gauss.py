"""A mean, a variance or a probability by Gaussian quadrature with a set number of nodes."""

from __future__ import annotations

from itertools import pairwise

from sympy import Expr, S, Symbol

from symbayes.algebra.calculus import SumOf
from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import symbol
from symbayes.algebra.queries import DeviationOf, Ends, ProbabilityOf, VarianceOf
from symbayes.algebra.written import Factors, Fraction, Log, Named, Negated, Raised, Terms, rewritten, substitute
from symbayes.derive.approximate.in_numbers import Approximated, Exercise, decimal
from symbayes.derive.points.computed import numeric_law
from symbayes.errors import CannotDerive, InputError, Undefined
from symbayes.kernels.integrated import is_closed
from symbayes.kernels.products import factors_of, partitioned, product
from symbayes.model.working import Working
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import function_of
from symbayes.numeric.laws.fixed_rules import Rule, rule_for

MAX_NODES = 200
_MOST_RULES_SHOWN = 4


def gauss(exercise: Exercise, nodes: int) -> Approximated:
    if len(exercise.unknowns) > 1:
        raise CannotDerive("gauss works in one variable, and this has several: use monte_carlo")
    (quantity,), values = exercise.unknowns, exercise.facts.data.values
    found = exercise.law(quantity)
    law = found.law
    if law.is_discrete or law.atoms:
        raise InputError("gauss needs a density, but {} has values of positive probability", quantity)
    x, numbers = law.variable, numeric_law(law, values)
    body = substitute(exercise.body, {quantity: x})
    kernel = product(partitioned(factors_of(law.density, exercise.facts.within(x, law.support)), x)[1])
    rules = [rule for ends in pairwise(numbers.breaks_of(body)) if (rule := rule_for(numbers, *ends))]
    height, g = (function_of(formula, [x], values, 40 if is_closed(formula) else 15) for formula in (kernel, body))
    try:
        weighted = [(g(at), weight * height(at)) for rule in rules for at, weight in rule.points(nodes)]
    except Undefined:
        raise CannotDerive("a node falls where the integrand has no value, or too near an end to tell") from None
    total = MP.fsum(weight for _, weight in weighted)
    number = MP.fdot(weighted) / total
    if isinstance(exercise.query, VarianceOf | DeviationOf):
        number = MP.fsum((value - number) ** 2 * weight for value, weight in weighted) / total
        number = MP.sqrt(number) if isinstance(exercise.query, DeviationOf) else number

    def explain(work: Working) -> None:
        _show_sums(work, exercise, x, kernel)
        if len(rules) > 1 and all(rule.name == "Legendre" for rule in rules):
            work.say(f"The integrand changes form, so we take a Gauss–Legendre rule of {nodes} nodes on each stretch.")
            return
        if len(rules) > 1:
            work.say("The integrand changes form, so each stretch has a rule of its own.")
        for rule in rules[:_MOST_RULES_SHOWN]:
            _show_rule(work, rule, x, nodes, len(rules) > 1)

    return Approximated([number], [found], explain)


def _show_sums(work: Working, exercise: Exercise, x: Symbol, kernel: Expr) -> None:
    at, weight, k = symbol(f"{x.name.partition('^')[0]}_k"), symbol("w_k"), symbol("k")
    at = Raised(at, S(2)) if "^" in x.name else at
    height, g = Named(S.One, "h", at), rewritten(exercise.written, {exercise.unknowns[0]: at})
    sums = (SumOf(Factors(weight, height, *extra), k, S.One, symbol("K")) for extra in ([g], []))
    work.say(
        "Up to a constant, the density is {}. Quadrature replaces each integral by a sum over {} nodes {} with weights"
        f" {{}}, so that {'the probability' if isinstance(exercise.query, ProbabilityOf) else 'the mean'} becomes",
        Equal(Named(kernel, "h", x), kernel),
        symbol("K"),
        at,
        weight,
    )
    work.chain(Fraction(*sums))
    if isinstance(exercise.query, VarianceOf | DeviationOf):
        work.say("The variance is the same average of the squared distances from that mean.")


def _show_rule(work: Working, rule: Rule, x: Symbol, nodes: int, with_range: bool) -> None:
    lower, upper, centre, scale = (decimal(number, 14, trimmed=True) for number in rule[1:])
    u = symbol("u" if x.name != "u" else "v")
    if rule.name == "Legendre":
        work.say(f"On {{}} we take the {nodes} nodes of the Gauss–Legendre rule.", Ends(lower, upper))
        return
    step = Factors(decimal(abs(rule.scale), 14, trimmed=True), u)
    line = Terms(*([centre] if centre != 0 else []), step if rule.scale > 0 else Negated(step))
    above, below = x if lower == 0 else Terms(x, Negated(lower)), Terms(upper, Negated(x))
    logged = {(True, True): Fraction(above, below), (True, False): above, (False, True): below}
    inner = logged.get((MP.isfinite(rule.lower), MP.isfinite(rule.upper))) if rule.name == "Hermite" else None
    place = ("On {} we", Ends(lower, upper)) if with_range else ("We",)
    work.say(
        f"{place[0]} take the {nodes} nodes of the Gauss–{rule.name} rule in {{}}, with {{}} to follow the mass.",
        *place[1:],
        u,
        Equal(x if inner is None else Log(inner), line),
    )
