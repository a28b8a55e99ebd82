"""Factors of a product that are printed as one."""

from __future__ import annotations

from itertools import product

from sympy import Abs, Add, Expr, Pow, S

from symbayes.algebra.conditions import AtMost
from symbayes.algebra.special import Factorial, GammaFunction, LowerGamma, UpperGamma
from symbayes.algebra.written import Named
from symbayes.render.notation import Notation


def with_incomplete_gammas(factors: list[Expr], notation: Notation) -> list[Expr]:
    """A gamma cdf is printed as `γ(a, x)/Γ(a)`, whose denominator may cancel."""
    cdfs = (factor for factor in factors if isinstance(factor, LowerGamma | UpperGamma) and len(factors) > 1)
    for cdf in [cdf for cdf in cdfs if cdf not in notation.typed]:
        whole = GammaFunction(cdf.args[0]).reduced()
        incomplete = Named(cdf * whole, "gamma" if isinstance(cdf, LowerGamma) else "Gamma", *cdf.args)
        factors = [incomplete if factor == cdf else factor for factor in factors]
        twin = next((factor for factor in factors if factor in (whole, Factorial(cdf.args[0] - 1))), None)
        factors = (
            [*factors, *([1 / whole] if whole != 1 else [])]
            if twin is None
            else [factor for factor in factors if factor != twin]
        )
    return factors


def with_differences_of_squares(factors: list[Expr]) -> list[Expr]:
    """Algebra leaves `(r + 1) (1 - r)` for `1 - r²`."""
    for factor in factors:
        base, exponent = factor.as_base_exp()
        if base.is_Add and (name := 1 - base).is_Symbol and (twin := Pow(1 + name, exponent)) in factors:
            rest = [Pow(1 - name**2, exponent) if other == factor else other for other in factors if other != twin]
            return with_differences_of_squares(rest)
    return factors


def with_scales_under_roots(factors: list[Expr], notation: Notation) -> list[Expr]:
    """Algebra leaves `|τ| √(1/τ² + 1)` for `√(1 + τ²)`."""
    roots = (factor for factor in factors if factor.is_Pow and factor.base.is_Add and abs(factor.exp) is S.Half)
    for root, factor in product(roots, factors):
        scale, exponent = factor.as_base_exp()
        name = scale.args[0] if isinstance(scale, Abs) else scale
        fits = name.is_Symbol and exponent == 2 * root.exp and root.base.has(name**-2)
        if fits and (scale != name or notation.holds(AtMost(S.Zero, name))):
            whole = Pow(Add(*(term * name**2 for term in root.base.args)), root.exp)
            rest = [whole if other == root else other for other in factors if other != factor]
            return with_scales_under_roots(rest, notation)
    return factors
