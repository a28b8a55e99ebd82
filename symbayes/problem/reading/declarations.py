"""Turns one declaration into random variables, and checks it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import FALSE, AllOf, AtMost, Indicator, InRange, Largest, Least, Less, conjuncts
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import EACH, At, by_name, has_arrays, index, symbols_of
from symbayes.algebra.queries import Conditions, observed
from symbayes.algebra.samples import ends_of, has_indices, loose_elements
from symbayes.algebra.written import Factors, Fraction, plain
from symbayes.errors import InputError, suggestion
from symbayes.kernels.averages import average
from symbayes.kernels.naming import truncated_law
from symbayes.kernels.products import factors_of, indicator, product
from symbayes.kernels.regions import regions
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, TableLaw, UnspecifiedLaw
from symbayes.model.model import Variable
from symbayes.model.working import Explain
from symbayes.notation import tree
from symbayes.notation.names import GREEK
from symbayes.notation.tree import as_named
from symbayes.problem.reading.axes import runs_along_each
from symbayes.problem.reading.distributions import DistributionReader
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import DERIVED_PRIORS
from symbayes.problem.reading.members import plates_at
from symbayes.problem.reading.positions import label_ranges, refuse_bad_member
from symbayes.problem.reading.records import Declaration
from symbayes.problem.reading.soundness import assumptions_from, normalised_density

if TYPE_CHECKING:
    from symbayes.problem.reading.building import ModelBuilder


class Built(NamedTuple):
    """`assumptions` are what derivations may take for granted; `requirements` are the wider limits on given values."""

    variables: list[Variable]
    assumptions: list[Expr]
    requirements: list[Expr]
    used: set[str]
    mentioned: Sequence[str] = ()  # the names in its line, among which are its parents


class DeclarationReader:
    """`facts` hold the `assume` lines and the ranges of the variables that the declaration depends on."""

    awaits_prior = False  # it is read to derive its parameter's prior, whose range is still open

    def __init__(self, declaration: Declaration, builder: ModelBuilder, facts: Facts) -> None:
        self.declaration, self.builder, self.facts = declaration, builder, facts
        self.lowering = ScopeLowering(builder.scope, declaration.statement.text)
        self.lowering.answer_in_model = self._answer
        self.samples = [self.lowering.variable(name) for name in declaration.names]
        places = {axis.letter: index(axis.letter) for axis in declaration.axes}
        first, formulas = next(iter(declaration.axes), None), (declaration.right, *declaration.ranges)
        if first and len(places) == first.first == 1 and runs_along_each(formulas, first.letter, builder.scope.axes):
            places = {first.letter: EACH}
        self.lowering = self.lowering.binding(places)
        self.symbols = [name.at(*places.values()) if places else name for name in self.samples]
        self.x = self.symbols[-1]
        self.usual: list[Expr] = []
        self.widest: list[Expr] = []
        self.origin: Explain | None = None
        self.derived_ranges: dict[Symbol, Support] = {}  # of a joint prior that the likelihood gives

    def built(self) -> Built:
        axes = self.declaration.axes
        if isinstance(self.x, At) and not axes and self.x.owner not in self.builder.scope.axes:
            self.builder.scope.refuse_broken(name := self.x.owner)
            raise InputError(
                f"{self.x.name} is one member, but no line declares the others, like `{name}[t] ~ ... for t in 2..T`"
            )
        plates = plates_at(self.declaration.names[-1], self.x.indices, self.lowering) if axes else ()
        for first, last in map(ends_of, plates):
            if last.is_Number and not (last.is_Integer and last >= first):
                raise InputError(
                    "the size of a sample must be a positive integer (a whole number), not {}", last - first + 1
                )
            self.need(InRange(last, first, S.Infinity))
        law, flat = self.law(), self._partners()
        self._refuse_misspelt_conditions()
        self._refuse_stray_members(law, plates)
        partners, letter = frozenset(self.samples) if flat else frozenset(), axes[0].letter if axes else "i"
        variables = [
            Variable(name, part, self._parents(part) - {name}, plates, partners - {name}, origin, letter=letter)
            for name, part, origin in zip(self.samples, (*flat, law), [*[None] * len(flat), self.origin], strict=True)
        ]
        if isinstance(law, UnspecifiedLaw):
            only = [name for name in law.conditions.observed if name.name not in self.builder.scope.declarations]
            variables = [
                *(Variable(name, Law(name, Support(), S.One, False), frozenset()) for name in only),
                *variables,
            ]
        self.need(*label_ranges(Tuple(*law.symbols, law.density), self.lowering, partial(self._laws_of, law)))
        assumptions, requirements = assumptions_from(self.usual, self.widest, self.random, self.facts)
        return Built(variables, assumptions, requirements, self.lowering.used)

    @property
    def random(self) -> set[Symbol]:
        """The random variables, and those of their members that this line has."""
        whole = self.builder.random_symbols()
        return whole | {
            name for name in symbols_of(Tuple(*self.widest, *self.usual)) if getattr(name, "sample", None) in whole
        }

    def need(self, *conditions: Expr) -> None:
        self.usual += conditions
        self.widest += conditions

    def law(self) -> Law:
        declaration, right = self.declaration, self.declaration.right
        if any(name.is_Matrix for name in self.symbols):
            from symbayes.problem.reading.array_declarations import array_law

            return array_law(self)
        if declaration.relation != "~":
            return self._written_density()
        kind = right.name if isinstance(right, tree.Name | tree.Call) else ""
        if kind == "any":
            return self._unspecified()
        if kind == "flat" and isinstance(right, tree.Name):
            support, leftover = self.support(self.x)
            return Law(self.x, support, product(indicator(*leftover)), normalised=False)
        if kind in DERIVED_PRIORS and isinstance(right, tree.Call):
            from symbayes.problem.reading.priors import derived_prior

            return derived_prior(right, self)
        reader = DistributionReader(self.x, self.lowering, declaration.conventions, self.facts)
        law = reader.law(right)
        if self.x in reader.mentioned:
            raise InputError(f"the distribution of {self.x.name} cannot depend on {self.x.name} itself")
        self.usual += reader.usual
        self.widest += reader.widest
        if declaration.ranges:
            assumptions_from([], self.widest, self.random, self.facts)
            conditions = [part for node in declaration.ranges for part in conjuncts(self._range(node))]
            own = [condition for condition in conditions if self.x in symbols_of(condition) or condition == FALSE]
            self.need(*(condition for condition in conditions if condition not in own))
            return self.truncated(law, own) if own else law
        return law

    def support(self, x: Symbol, also: tuple[Expr, ...] = ()) -> tuple[Support, list[Expr]]:
        """What the `for` conditions make of a variable's range, and those of them that are not simply bounds on it."""
        later = set(self.symbols[self.symbols.index(x) + 1 :])
        written = [self._range(node) for node in self.declaration.ranges]
        conditions = [part for whole in (*written, *also) for part in conjuncts(whole)]
        self.need(*(c for c in conditions if not symbols_of(c).intersection(self.symbols)))
        for other in sorted(later, key=by_name):  # in 0 < u < v < 1, u is below 1 too
            lower, upper, discrete = self.support(other)[0] if not other.is_Matrix else Support()
            if x in symbols_of(Tuple(lower, upper)) and not {lower, upper} & {S.Infinity, S.NegativeInfinity}:
                conditions.append((AtMost if discrete else Less)(lower, upper))
        own = [c for c in conditions if x in symbols_of(c) and not symbols_of(c) & later]
        whole = Support(discrete=any(isinstance(c, InRange) and c.args[0] == x for c in own))
        parts = regions(indicator(*own), x, whole, self.facts.also(*self.usual))
        if not parts:
            raise InputError("the range is empty: no value of {} meets these conditions", x)
        if len(parts) > 1:
            lower, upper = (
                pick(*(part.support[k] for part in parts)).reduced() for k, pick in enumerate((Least, Largest))
            )
            return Support(self.facts.decided(lower), self.facts.decided(upper), whole.discrete), own
        self.usual += parts[0].conditions
        if whole.discrete:
            self.need(*(InRange(end, S.NegativeInfinity, S.Infinity) for end in parts[0].support[:2] if end.is_symbol))
        return parts[0].support, [base.args[0] for base, _ in parts[0].factors]

    def truncated(self, law: Law, conditions: list[Expr]) -> Law:
        facts, x = self.facts.also(*self.usual), self.x
        mass = facts.tidy(average(indicator(*conditions), law, facts).value)
        if facts.sign(mass) == 0:
            raise InputError(
                "the distribution puts no probability on {}: that is outside its support, with probability zero",
                AllOf(*conditions),
            )
        if isinstance(law, TableLaw):
            kept = [
                (p, m) for p, m in law.atoms if average(indicator(*conditions), TableLaw(x, [(p, m)]), facts).value != 0
            ]
            return TableLaw(x, [(point, plain(share) / mass) for point, share in kept])
        if isinstance(law, MixtureLaw):
            shares = [facts.tidy(average(indicator(*conditions), part, facts).value) for _, part in law.components]
            parts = [(w, part, share) for (w, part), share in zip(law.components, shares, strict=True) if share != 0]
            return MixtureLaw(
                x, [(plain(w) * share / mass, self.truncated(part, conditions)) for w, part, share in parts]
            )
        found = regions(indicator(*conditions), x, law.support, facts)
        if len(found) == 1 and not found[0].factors and isinstance(law, MemberLaw):
            self.usual += found[0].conditions
            return (
                law if mass == 1 else truncated_law(x, law.member, found[0].support, facts.also(*found[0].conditions))
            )
        return Law(x, law.support, Fraction(Factors(law.density, Indicator(AllOf(*conditions).reduced())), mass))

    def _written_density(self) -> Law:
        declaration, x = self.declaration, self.x
        density = self.lowering.scalar(declaration.right)
        inside = tuple(base.args[0] for base, _ in factors_of(density, self.facts) if isinstance(base, Indicator))
        support, leftover = self.support(x, inside)
        if inside and not leftover:
            density = _without_indicators(density)
        elif missing := [condition for condition in leftover if condition not in inside]:
            density = Factors(density, *map(Indicator, missing))
        law = Law(x, support, density, normalised=declaration.relation == "=")
        return law if has_arrays(density) and len(self.symbols) > 1 else normalised_density(law, self._partners(), self)

    def _range(self, node: tree.Node) -> Expr:
        return plain(self.lowering.condition(node))

    def _partners(self) -> list[Law]:
        """A joint density is carried by its last variable, and the others are flat."""
        ranges = ((name, self.derived_ranges.get(name) or self.support(name)[0]) for name in self.symbols[:-1])
        return [Law(name, support, S.One, normalised=False) for name, support in ranges]

    def _answer(self, node: tree.Call, lowering: ScopeLowering) -> Expr:
        from symbayes.problem.reading.model_queries import answer_in_model

        return answer_in_model(node, lowering, self)

    def _refuse_misspelt_conditions(self) -> None:
        """As in `y | theta ~ Poisson(thetta)`, where the right has a new name in place of the condition."""
        scope, used = self.builder.scope, self.lowering.used
        new = [
            name for name in sorted(used) if name not in scope.hidden and name.isalpha() and name not in GREEK.values()
        ]
        for node in self.declaration.conditions:
            if isinstance(node, tree.Name) and node.name not in used and scope.is_random(node.name):
                for name in (name for name in new if len(name) > 3 and suggestion(name, [node.name])):
                    raise InputError(f"the right has {name}, but not {node.name}; did you mean {node.name}?")

    def _unspecified(self) -> Law:
        right, centre = self.declaration.right, None
        if self.declaration.has_moments_only:
            from symbayes.problem.reading.moment_laws import moment_law

            return moment_law(self)
        for argument in right.arguments if isinstance(right, tree.Call) else ():
            named = as_named(argument)
            if named is None or named[0] != "symmetric_about":
                raise InputError("write `any`, `any(symmetric_about=0)` or `any(mean=m, var=v)`", span=argument.span)
            centre = self.lowering.scalar(named[1])
        given = [plain(self.lowering.lower(node)) for node in self.declaration.conditions]
        if not all(name.is_symbol for name in given):
            raise InputError("write `theta | x ~ any`, with names after the bar")
        return UnspecifiedLaw(self.x, self.support(self.x)[0], Conditions(*map(observed, given)), centre)

    def _parents(self, law: Law) -> frozenset[Symbol]:
        random, scope = self.builder.random_symbols(), self.builder.scope
        names = {name if name in random else getattr(name, "sample", name) for name in law.symbols}
        apart = (member for name in names for member in scope.members_apart(name.name))
        return frozenset(random & {*names, *map(self.lowering.variable, apart)})

    def _laws_of(self, own: Law, name: Symbol) -> list[Law]:
        """Of a variable, or of all the members of its sample, among them this line's."""
        sample = getattr(name, "sample", name)
        if not self.builder.scope.is_random(sample.name):
            return []
        above = self.builder.model_above(self.declaration).variables
        found = [variable.law for other, variable in above.items() if getattr(other, "sample", other) == sample]
        return [*found, own] if sample in self.samples else found

    def _refuse_stray_members(self, law: Law, plates: Sequence[Expr]) -> None:
        parts = Tuple(law.density, *law.support[:2], *(part for atom in law.atoms for part in atom))
        for member in loose_elements(parts) - {self.x}:
            if len(self.builder.scope.axes.get(member.name, ())) > 1:
                raise InputError(f"{member.name} has several indices: write them, as in {member.name}[i, j]")
            if tuple(plates) != (self.lowering.size_of(member),):
                cause = f"{member.name} is a sample of another size: use one member, such as {member.name}[1], or a sum"
                raise InputError(cause)
        for member in sorted((name for name in law.symbols if isinstance(name, At) and has_indices(name)), key=by_name):
            refuse_bad_member(member, self.x, plates, self.lowering, self.facts)


def _without_indicators(density: Expr) -> Expr:
    if isinstance(density, Indicator):
        return S.One
    if isinstance(density, Fraction):
        return Fraction(_without_indicators(density.args[0]), density.args[1])
    if isinstance(density, Factors):
        kept = [part for part in map(_without_indicators, density.args) if part != 1]
        return Factors.of(kept)
    return density
