"""Checks the declaration of a vector or a matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import TRUE, Greater, InRange
from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import described, fits
from symbayes.algebra.matrices.nodes import ArraySymbol, arrays_in
from symbayes.algebra.matrices.words import is_equal
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import Fraction, plain
from symbayes.errors import DoesNotExist, InputError
from symbayes.kernels.any_space import integral_over
from symbayes.kernels.products import factors_of
from symbayes.model.array_laws import ArrayMember
from symbayes.model.laws import Law, MixtureLaw
from symbayes.notation import tree
from symbayes.problem.reading.distributions import DistributionReader
from symbayes.problem.reading.lines import DERIVED_PRIORS, FROM_LIKELIHOOD
from symbayes.problem.reading.priors import derived_prior

if TYPE_CHECKING:
    from symbayes.problem.reading.declarations import DeclarationReader


def array_law(reader: DeclarationReader) -> Law:
    x, declaration, law = reader.x, reader.declaration, None
    if declaration.relation == "~" and getattr(declaration.right, "name", "") not in ("flat", "any", *DERIVED_PRIORS):
        families = DistributionReader(x, reader.lowering, declaration.conventions, reader.facts)
        law = families.law(declaration.right)
        reader.usual += families.usual
        reader.widest += families.widest
    arrays = [name for name in reader.symbols if name.is_Matrix]
    bounds = [plain(reader.lowering.condition(node)) for node in declaration.ranges]
    if any(symbols_of(bound).intersection(arrays) for bound in bounds) or bounds and law is not None:
        raise InputError("`for` cannot truncate a vector or a matrix", span=declaration.ranges[0].span)
    if law is None:
        law = _written(reader)
    else:
        for part in [part for _, part in law.components] if isinstance(law, MixtureLaw) else [law]:
            _refuse_other_values(x, part)
    sizes = {size for array in (*arrays, *arrays_in(law.density)) for size in array.shape if not size.is_Number}
    reader.need(*(InRange(size, S.One, S.Infinity) for size in sorted(sizes, key=str)))
    return law


def assumed_of_arrays(condition: Expr) -> Expr:
    """`alpha > 0` is part of what the symbol is, so it adds no condition."""
    if not any(side.is_Matrix for side in condition.args):
        return condition
    if isinstance(condition, Greater) and isinstance(condition.left, ArraySymbol) and condition.right == 0:
        return TRUE
    raise InputError("all that can be assumed of a whole vector or matrix is `> 0`; name an entry, such as v[1]")


def _written(reader: DeclarationReader) -> Law:
    x: Symbol = reader.x
    declaration = reader.declaration
    support = Support() if x.is_Matrix else reader.support(x)[0]
    if declaration.relation == "~":
        kind = getattr(declaration.right, "name", "")
        if kind in FROM_LIKELIHOOD and isinstance(declaration.right, tree.Call):
            return derived_prior(declaration.right, reader)
        if kind != "flat":
            choices = "a family, `flat`, `conjugate`, `jeffreys`, or a written density"
            raise InputError(f"{x.name} is {described(x)}: its prior is {choices}")
        return Law(x, support, S.One, normalised=False)
    density = reader.lowering.operand(declaration.right)
    if plain(density).is_Matrix:
        raise InputError(f"a density is a number, but this is {described(plain(density))}", span=declaration.right.span)
    law = Law(x, support, density, normalised=declaration.relation == "=")
    if len(reader.symbols) > 1 or not law.normalised and not law.symbols & reader.builder.random_symbols():
        return law
    try:
        total = reader.facts.tidy(integral_over(factors_of(density, reader.facts), x, support, reader.facts).value)
    except DoesNotExist:
        if not law.normalised:
            return law
        raise InputError("this density has no finite integral; for an improper prior write ∝ in place of =") from None
    if law.normalised and not is_equal(total, S.One):
        raise InputError("this density integrates to {}, not 1: divide by that, or write ∝ in place of =", total)
    return law if law.normalised else Law(x, support, Fraction(density, total))


def _refuse_other_values(x: Symbol, law: Law) -> None:
    if not x.is_Matrix:
        return
    if not isinstance(law.member, ArrayMember):
        raise InputError(f"{x.name} is {described(x)}, but this is a distribution of numbers; try MVNormal")
    is_shaped = fits(x.shape[0], x.shape[1]) if x.space == nodes.DEFINITE else x.cols == 1
    if law.member.family.space != x.space or not is_shaped:
        raise InputError(f"{x.name} is {described(x)}, which {law.family} does not give")
