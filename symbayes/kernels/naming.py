"""Turns a product into a law: by name where its kernel has one, else as a formula."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from sympy import Expr, Mul, S, Symbol

from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains
from symbayes.algebra.special import TABULATED
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Fraction
from symbayes.errors import DoesNotExist
from symbayes.families import all_families
from symbayes.families.family import Member
from symbayes.kernels.integrate import integrate
from symbayes.kernels.integrated import Integrated, is_closed, written_down
from symbayes.kernels.products import Factor, factors_of, inverse, made_positive, merged, partitioned, product, tidied
from symbayes.kernels.recognise import recognise, recognise_as, truncated_mass
from symbayes.kernels.regions import regions
from symbayes.kernels.split import kernel_factors, split
from symbayes.kernels.tails import convergence
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, TruncatedLaw


class Impossible(DoesNotExist):
    """The product is zero everywhere."""


class Normalised:
    """The law whose density is proportional to a product. Raises `Diverges` or `Impossible` if there is none."""

    def __init__(
        self, factors: Sequence[Factor], x: Symbol, support: Support, facts: Facts, like: Member | None = None
    ) -> None:
        self.x, self.factors, self.provided = x, merged(factors), []
        parts = regions(self.factors, x, support, facts)
        if not parts or any(base is S.Zero and exponent.is_positive for base, exponent in self.factors):
            raise Impossible("the product is zero everywhere")
        self._whole = (self.factors, x, support, facts)
        if len(parts) == 1:
            support, self.factors, facts = parts[0].support, parts[0].factors, facts.also(*parts[0].conditions)
        self.known = facts  # without what `provided` asks for
        self.support, self.facts = support, facts.within(x, support)
        self.kernel = split(self.factors, x, support, self.facts).kernel
        self.found = recognise(self.kernel, self.facts, like)
        if not self.found or self.found.provided:  # else it is a family's, and so has a finite integral
            self.provided = convergence(self.kernel, self.facts)
        if self.provided:
            self.facts = self.facts.also(*self.provided)
            self.found = recognise(self.kernel, self.facts, like)
        if self.found and self.found.truncated and self.found.provided:
            self.found = None  # the parent may be improper although this part of it is not
        self.provided += [need for need in self.found.provided if need not in self.provided] if self.found else []
        is_as_before = like and self.found and like.family is self.found.member.family
        if self.found and not is_as_before and (plainer := self.special_case()) and len(plainer.arguments) == 1:
            self.found = self.found._replace(member=plainer)

    def special_case(self) -> Member | None:
        """The same law in a family that fixes one of its parameters at 1, as an exponential does a gamma's shape."""
        if not self.found or S.One not in (values := self.found.member.arguments):
            return None
        simpler = (f for f in all_families() if f.rank is None and len(f.forms[0].names) < len(values) and not f.space)
        fits = (recognise_as(self.kernel, family, self.facts) for family in simpler)
        alike = (fit for fit in fits if fit and fit.truncated == self.found.truncated and not fit.provided)
        kept = {*values, *(1 / value for value in values)}
        return next((fit.member for fit in alike if {*fit.member.arguments} <= kept), None)

    @cached_property
    def integral(self) -> Integrated:
        """Of the whole product, constants included."""
        return integrate(*self._whole)

    @cached_property
    def varying(self) -> list[Factor]:
        """The kernel in its shortest form."""
        collected = partitioned(tidied(kernel_factors(self.kernel), self.facts), self.x)[1]
        typed = partitioned(tidied(self.factors, self.facts), self.x)[1]
        shortest = min(typed, collected, key=lambda factors: sum(part.count_ops() for f in factors for part in f))
        return made_positive([self._with_square_completed(factor) for factor in shortest], self.facts)

    def _with_square_completed(self, factor: Factor) -> Factor:
        """Where the precisions of several normal factors have been added up."""
        x, (base, exponent) = self.x, factor
        slope, curvature = (self.kernel.statistics.get(power, S.Zero) for power in (x, x**2))
        if base is not S.Exp1 or not curvature.is_Add or exponent != slope * x + curvature * x**2:
            return factor
        precision = -2 * curvature
        is_normal = self.facts.sign(precision) == 1 and not self.found
        return (base, Mul(-S.Half, precision, (x - slope / precision) ** 2)) if is_normal else factor

    @cached_property
    def kernel_integral(self) -> Integrated:
        return integrate(self.varying, self.x, self.support, self.facts)

    def named(self) -> Law | None:
        if self.found is None:
            return None
        member = self.found.member
        if not self.found.truncated:
            return MemberLaw(self.x, member)
        return truncated_law(self.x, member, self.support, self.facts)

    def law(self) -> Law:
        if named := self.named():
            return named
        integral = self.kernel_integral
        self.provided += integral.provided
        total = self.facts.tidy(integral.value)
        if is_long_normaliser(total):
            return Law(self.x, self.support, Fraction(product(self.varying), total))
        divisor = factors_of(total, self.facts) if size(total) < size(integral.value) / 2 else integral.factors
        return Law(self.x, self.support, self.facts.tidy(product(self.varying + inverse(divisor))))


def is_long_normaliser(total: Expr) -> bool:
    """Whether it is kept apart from the kernel, so that working can call it `Z`."""
    return not is_closed(total) or contains(total, TABULATED) or size(total) > 12


def truncated_law(x: Symbol, member: Member, support: Support, facts: Facts) -> Law:
    mass: Expr | None = truncated_mass(member, support, facts)
    if mass is None:
        mass = written_down(factors_of(member.density(x), facts), x, support)
    return TruncatedLaw(x, member, support, facts.tidy(mass))
