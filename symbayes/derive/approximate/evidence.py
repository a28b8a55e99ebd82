"""Laplace's approximation to the evidence: the joint density at the mode, times the volume of a normal curve."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import starmap

from sympy import Expr, S, Symbol, Tuple, pi

from symbayes.algebra.nodes import has_arrays, symbol
from symbayes.algebra.queries import Conditions, DensityOf, Subject, observed, parts_in, subject, summary
from symbayes.algebra.written import Dotted, Factors, Fraction, Named, Raised, Root, power, rewritten, substitute
from symbayes.derive.approximate.laplace import Fit, fit_at_mode
from symbayes.derive.context import Answer, Context
from symbayes.derive.laws.densities import joint_density
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.working.conclusion import is_readable
from symbayes.derive.working.lemmas import show_result
from symbayes.derive.working.wording import hatted, listed
from symbayes.errors import CannotDerive, InputError
from symbayes.model.working import Working


def laplace_evidence(data: Sequence[Symbol], conditions: Conditions, context: Context) -> tuple[Expr, Answer]:
    """The query and its answer. Unknown samples and counts are integrated out exactly; the rest are approximated."""
    model, seen = context.model, conditions.also(*data)
    above = (variable for variable in model.ancestry(data) if variable.symbol not in seen.observed)
    names = [v.symbol for v in above if not (v.plates or v.law.is_discrete or v.law.atoms)]
    if not names:
        raise InputError("there is no continuous parameter to integrate out, so ask for the density itself")
    if len(names) > 1 and any(name.is_Matrix for name in names):
        raise CannotDerive("Laplace's method takes several numbers or one vector; put the rest after the bar")
    theta, facts = names[0] if len(names) == 1 else Tuple(*names), context.facts(seen)
    unknown = context.without_values(names)
    fit = fit_at_mode(theta, seen, law_of(theta, seen, unknown), unknown)
    joint = joint_density([*names, *data], conditions, unknown)
    at = dict(zip(names, fit.top.value if len(names) > 1 else [fit.top.value], strict=True))
    height = facts.tidy(substitute(joint.value, at))
    spread, count = _volume(fit.variance)
    value = facts.tidy(height * power(2 * pi, count / 2) * power(spread, S.Half))

    hats = {name: Named(place, hatted(name.name)) for name, place in at.items()}
    peak = DensityOf(conditions, *map(observed, data), *starmap(observed, hats.items()))
    evidence = subject(Tuple(*data), conditions)
    query = Named(_definition(theta, peak, evidence, fit), "p_L", evidence)

    def explain(work: Working) -> None:
        if is_new := work.is_new(("Laplace's method", evidence, joint.value)):
            work.say(f"The evidence is the integral of the joint density over {listed(len(names))}:", *names)
            work.chain(DensityOf(conditions, *map(observed, (*data, *names)))).equals(joint.value)
            work.say("Laplace's method replaces that by a normal curve with the same mode, height and curvature.")
        show_result(work, summary("mode", subject(theta, seen)), fit.top, facts)
        fit.explain(work)
        if fit.variance.is_Matrix:
            letter = "V"
            volume = Factors(Raised(Factors(S(2), pi), count / 2), Root(Named(spread, "det", Named(S.One, letter))))
        else:
            letter = next(name for name in ("v", "V", "v_hat") if name not in context.names_taken())
            volume = Root(Factors(S(2), pi, Named(spread, letter)))
        called = symbol(letter) if fit.variance.is_Matrix else Named(spread, letter)
        work.say("Call that {}. The area under the curve is then" if is_new else "With that for {},", called)
        chain = work.chain(query).equals(Factors(peak, volume))
        if not has_arrays(joint.value) and is_readable(joint.value):
            chain.equals(Dotted(rewritten(joint.value, hats), volume))

    return query, Answer(value, explain)


def _volume(variance: Expr) -> tuple[Expr, Expr]:
    """The determinant and the dimension."""
    if not variance.is_Matrix:
        return variance, S.One
    from symbayes.algebra.matrices.arithmetic import det

    return det(variance), S(variance.shape[0])


def _definition(theta: Expr, peak: DensityOf, evidence: Subject, fit: Fit) -> Expr:
    """What the checker works out for itself."""
    if not theta.is_Matrix:
        places = {point.variable.name: point.value for point in peak.points[-len(parts_in(theta)) :]}
        return summary("laplace", evidence, **places)
    from symbayes.algebra.matrices.nodes import Det

    posterior = subject(theta, evidence.conditions.also(*evidence.quantity))
    curvature = summary("curvature", posterior, at=fit.top.value)
    return Fraction(Factors(peak, Raised(2 * pi, theta.shape[0] / S(2))), Root(Det(curvature)))
