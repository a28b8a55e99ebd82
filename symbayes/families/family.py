"""What a family of distributions declares about itself. Its formulas are in the plain notation, in the variable `x`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

from sympy import Expr, Symbol

from symbayes.algebra.kernel import Kernel, Support
from symbayes.algebra.lowering import formula, formulas
from symbayes.algebra.nodes import symbol
from symbayes.algebra.written import folded, has_a_surd, plain, rewritten, substitute

X = symbol("x")
Parameters = Sequence[Expr] | None


class Form(NamedTuple):
    """Another parameterisation: its parameters, their conditions, its density, and the maps to and from the first."""

    parameters: str
    conditions: str
    density: str
    to_standard: str = ""
    from_standard: str = ""

    @property
    def labels(self) -> list[str]:
        """As LANGUAGE writes them: `shape`; `rate=`, which must be named; `scale=1`, which has a default."""
        return [label.strip() for label in self.parameters.split(",")]

    @property
    def names(self) -> list[str]:
        return [label.partition("=")[0] for label in self.labels]


class Family:
    name: ClassVar[str]
    title: ClassVar[str]  # as in "a gamma density"
    aliases: ClassVar[tuple[str, ...]] = ()
    options: ClassVar[Mapping[str, str]] = {}  # tells apart variants that share a name, such as counts="trials"

    parameters: ClassVar[str]
    conditions: ClassVar[str]
    limiting: ClassVar[str] = ""  # wider conditions, where a value on the edge (p = 0) is still meaningful
    support: ClassVar[str]
    space: ClassVar[str] = ""  # of a vector or a matrix; see `ArrayFamily`
    discrete: ClassVar[bool] = False
    density: ClassVar[str]
    other_forms: ClassVar[tuple[Form, ...]] = ()

    # Each is optional. A moment is followed by the conditions for it to exist.
    mean: ClassVar[str] = ""
    variance: ClassVar[str] = ""
    cdf: ClassVar[str] = ""
    survival: ClassVar[str] = ""
    quantile: ClassVar[str] = ""  # of the probability x

    rank: ClassVar[int | None] = 50
    """Lower ranks are tried first. None marks a special case of another family, named only when the prior was."""

    is_catch_all: ClassVar[bool] = False  # if so, a more usual family is named first, even truncated

    is_rare: ClassVar[bool] = False  # students seldom know it, so working does not lean on its formulas
    is_gaussian: ClassVar[bool] = False
    """Its log density is quadratic, and its first form is a mean and a variance. So linear maps and independent sums
    stay in the family, and what is uncorrelated is independent."""
    is_its_probabilities: ClassVar[bool] = False  # its one parameter is its values' chances, so mixing averages it
    is_binary: ClassVar[bool] = False  # its values are 0 and 1, and its one parameter is the chance of 1
    is_of_trials: ClassVar[bool] = False  # it records independent trials, whose chances are its last parameter
    with_normal: ClassVar[str] = ""  # the name of its joint law with a normal whose variance it scales
    is_precision: ClassVar[bool] = False  # there it scales the precision instead

    def recognise(self, kernel: Kernel) -> Parameters:
        """The parameters, in the first form, that give this kernel. The caller compares supports and conditions."""
        return None

    @cached_property
    def forms(self) -> tuple[Form, ...]:
        return (Form(self.parameters, self.conditions, self.density), *self.other_forms)


class Member:
    """One distribution of a family, in one of its parameterisations. The arguments may be in written form."""

    def __init__(self, family: Family, arguments: Sequence[Expr], form: Form | None = None) -> None:
        self.family, self.arguments, self.form = family, tuple(arguments), form or family.forms[0]

    @cached_property
    def parameters(self) -> dict[str, Expr]:
        return {name: plain(argument) for name, argument in zip(self.form.names, self.arguments, strict=True)}

    @cached_property
    def by_symbol(self) -> dict[Symbol, Expr]:
        """The parameters of its own form."""
        return {symbol(name): value for name, value in self.parameters.items()}

    @cached_property
    def standard(self) -> dict[Symbol, Expr]:
        """The parameters of the family's first form."""
        if not self.form.to_standard:
            return self.by_symbol
        values = (substitute(plain(value), self.by_symbol) for value in formulas(self.form.to_standard))
        return dict(zip(map(symbol, self.family.forms[0].names), values, strict=True))

    def mapped(self, rewrite: Callable[[Expr], Expr]) -> Member:
        return Member(self.family, [rewrite(argument) for argument in self.arguments], self.form)

    def in_form(self, form: Form) -> Member:
        if form == self.form:
            return self
        return Member(self.family, self.declared(form.from_standard) or list(self.standard.values()), form)

    def declared(self, text: str, at: Expr = X) -> list[Expr]:
        """Formulas of the family, at this member's parameters."""
        return [substitute(plain(part), {**self.standard, X: at}) for part in formulas(text)]

    def moment(self, name: str, **places: Expr) -> list[Expr]:
        """The declared `mean` or `variance` in written form, then its conditions; nothing if none is declared.

        `places` are those of two entries of a matrix.
        """
        formula, *needs = formulas(getattr(self.family, name)) or (None,)
        return [] if formula is None else [rewritten(part, self.standard) for part in (formula, *map(plain, needs))]

    def density(self, at: Expr) -> Expr:
        """In written form, as books print it."""
        density = rewritten(formula(self.form.density), {**self._written, X: at})
        return folded(density) if any(it.is_Rational or has_a_surd(it) for it in self.arguments) else density

    @cached_property
    def support(self) -> Support:
        lower, upper = self.declared(self.family.support)
        return Support(lower, upper, self.family.discrete)

    @cached_property
    def conditions(self) -> list[Expr]:
        """Unreduced, so that a message can show `-1 > 0`."""
        return [rewritten(plain(part), self.by_symbol) for part in formulas(self.form.conditions)]

    @cached_property
    def limiting_conditions(self) -> list[Expr]:
        return [rewritten(plain(part), self.standard) for part in formulas(self.family.limiting)] or self.conditions

    def cdf(self, at: Expr) -> Expr | None:
        if self.family.cdf:
            return self.declared(self.family.cdf, at)[0]
        return 1 - self.declared(self.family.survival, at)[0] if self.family.survival else None

    def survival(self, at: Expr) -> Expr | None:
        if self.family.survival:
            return self.declared(self.family.survival, at)[0]
        return 1 - self.declared(self.family.cdf, at)[0] if self.family.cdf else None

    @property
    def _written(self) -> dict[Symbol, Expr]:
        return dict(zip(map(symbol, self.form.names), self.arguments, strict=True))
