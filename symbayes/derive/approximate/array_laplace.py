"""The normal approximation to a vector, or to several numbers together, at their mode."""

from __future__ import annotations

from sympy import Abs, Add, Expr, S, Symbol, Tuple, log

from symbayes.algebra.conditions import Condition
from symbayes.algebra.matrices import concrete, nodes
from symbayes.algebra.matrices.arithmetic import inverse, times
from symbayes.algebra.matrices.entries import cells_of, finished
from symbayes.algebra.matrices.nodes import ArraySymbol, shape_of
from symbayes.algebra.matrices.words import is_equal
from symbayes.algebra.nodes import contains
from symbayes.algebra.queries import Conditions, subject, summary
from symbayes.algebra.written import Named, plain, substitute
from symbayes.derive.context import Context, Found
from symbayes.derive.decisions.by_quadratic_form import as_vector
from symbayes.derive.information.hessians import second_derivatives
from symbayes.derive.laws.array_terms import of_term
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.linear_images import normal_law
from symbayes.derive.points.array_modes import array_mode
from symbayes.derive.points.smoothness import interior_maximum
from symbayes.derive.working.conclusion import conclude
from symbayes.derive.working.wording import state_law
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.spaces.collect import tidied
from symbayes.kernels.spaces.kernel import Singular, need_definite
from symbayes.kernels.spaces.powers import opened, varying_in, with_exponents_tidied
from symbayes.model.facts import Facts
from symbayes.model.working import Working


def array_laplace(quantity: Expr, conditions: Conditions, found: Found, name: str, context: Context) -> Found:
    """The law of a new vector with this name."""
    theta, facts = plain(quantity), context.facts(conditions)
    parts: list[Symbol] = list(theta) if isinstance(theta, Tuple) else [theta]
    is_free = isinstance(theta, ArraySymbol) and theta.space == nodes.REAL
    if not (is_free or all(part.is_symbol and not part.is_Matrix for part in parts)):
        raise CannotDerive("laplace takes one number, several numbers in round brackets, or a vector of free entries")
    about = subject(quantity, conditions)
    peak = summary("mode", about)
    top, joint = array_mode(peak, context), Joint(parts, conditions, context)
    whole = opened(found.law.density, facts) if joint.latent else [f for t in joint.terms for f in of_term(t, facts)]
    logarithm = Add(
        *(exponent * log(base) for base, exponent in with_exponents_tidied(varying_in(whole, parts), facts))
    )
    second = second_derivatives(logarithm, theta, facts, lambda cell: cell)[0]
    at = dict(zip(parts, [top.value] if is_free else cells_of(top.value), strict=True))
    for part, value in at.items():
        if not part.is_Matrix:
            support = context.model.variables[part].law.support
            at[part] = interior_maximum("the normal approximation", part, value, support, facts, context)
    if logarithm.has(Abs) or contains(logarithm, Condition):
        raise CannotDerive("the normal approximation to several variables needs a density without corners or edges")
    curvature = _tidied(times(S.NegativeOne, substitute(second, at)), context.facts(conditions))
    try:
        context.provide(need_definite(curvature, parts[0], facts))
    except Singular:
        raise DoesNotExist("the normal approximation does not exist: the mode is flat in some direction") from None
    stand_in = ArraySymbol(name, shape_of(as_vector(quantity)))
    law = normal_law(stand_in, top.value, _tidied(inverse(curvature), facts), facts)

    def explain(work: Working) -> None:
        work.say("The approximation matches the logarithm of the density to second order at its mode.")
        top.explain(work)
        conclude(work, peak, top, facts, final=False)
        work.say("Up to a constant, the logarithm of the density is")
        work.chain(Named(logarithm, "ell", *parts)).equals(logarithm)
        work.say("The matrix of its second derivatives is {}. At the mode, minus that matrix is", second)
        work.chain(Named(curvature, "H")).equals(curvature)
        work.vouch(summary("curvature", about, at=top.value), "=", curvature)
        work.say("Its inverse is the covariance. So, writing {} for the approximation to {},", stand_in, quantity)
        state_law(work, stand_in, conditions, law)

    return Found(law, explain)


def _tidied(matrix: Expr, facts: Facts) -> Expr:
    if not concrete.is_concrete(matrix := finished(matrix)):
        return tidied(matrix, facts)
    return concrete.shaped(matrix.shape, [S.Zero if is_equal(c, S.Zero) else facts.tidy(c) for c in cells_of(matrix)])
