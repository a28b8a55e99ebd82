"""A question about an indexed model, at one layout, as a question about single variables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from sympy import Expr, Integer, Mul, Pow, Rational, S, Symbol, Tuple

from symbayes.algebra.calculus import Computed, SumOf
from symbayes.algebra.conditions import FALSE, TRUE, Cases, Equal, Indicator
from symbayes.algebra.nodes import EACH, At, Element, Index, contains, has_arrays, symbols_of
from symbayes.algebra.operations import with_arguments
from symbayes.algebra.queries import (
    Average,
    Conditions,
    DensityOf,
    Event,
    Observed,
    Others,
    Query,
    Quoted,
    Slice,
    observed,
)
from symbayes.algebra.samples import (
    Aggregate,
    Mean,
    ProductOver,
    Total,
    combined_terms,
    ends_of,
    index_of,
    loose_elements,
)
from symbayes.algebra.written import Factors, Filled, Fraction, Named, Raised, Terms, filled, plain, rewritten
from symbayes.errors import CannotDerive
from symbayes.model.data import Data
from symbayes.model.grounding import Ground
from symbayes.model.layouts import Layout, NoLayout
from symbayes.model.model import Model
from symbayes.model.relevance import runs_over_members
from symbayes.numeric.evaluate.values import evaluate

Places = Mapping[Expr, Expr]
"""A value for each index that is running, and for each variable that a sum or a condition has set."""

MOST_CLASSES = 6
MOST_TERMS = 2000
_GENERAL = Symbol("<general>")  # among the places while `EACH` only stands for any one member
_CHANGING = (At, Element, Index, Aggregate, Quoted, Indicator, Cases, SumOf, Conditions)


class Flat(Ground):
    """Formulas keep their written form and their queries. A member that a random label picks is a choice of cases."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.model, Data())
        self.layout = layout
        self._seen: dict[Symbol, dict[At, None]] = defaultdict(dict)
        self._members: dict[Symbol, list[Symbol]] = {}
        free = [value for name, value in layout.chosen.items() if isinstance(name, Index)]
        self._top = {EACH: free[0] if free else S.One, _GENERAL: S.One}

    def formula(self, expr: Expr) -> Expr:
        """Outside a sum, a sample stands for one of its members."""
        return self._at(self._top, expr)

    def members(self, name: Symbol) -> list[Symbol]:
        if name not in self._members:
            self._members[name] = super().members(name)
        return self._members[name]

    def each_of(self, name: Symbol) -> list[Symbol]:
        """The members of a sample; any other variable alone."""
        return self.members(name) if isinstance(name, Element) and name in self.source.variables else [self.name(name)]

    def name(self, quantity: Expr, places: Places | None = None) -> Expr:
        """A quantity, which unlike its value stays the same under a sum over that value."""
        places = self._top if places is None else places
        return self._at({key: at for key, at in places.items() if not self.layout.is_random(key)}, quantity)

    def choose_labels(self, samples: Iterable[Symbol]) -> None:
        """For those of these samples whose members have a few values."""
        for variable in map(self.source.variables.__getitem__, samples):
            law = variable.law
            ends = [self.layout.known(plain(end)) for end in law.support[:2]]
            is_few = all(end.is_Integer for end in ends) and ends[1] - ends[0] < MOST_CLASSES
            if variable.plates and law.is_discrete and not law.shape and is_few and law.family != "Table":
                for member in (member for member in self.members(variable.symbol) if member not in self.layout.numbers):
                    self.layout.label(member, list(map(Integer, range(ends[0], ends[1] + 1))))

    def problem(self) -> tuple[Model, Data]:
        """To be asked for last, as the assumptions are put for the members that have come up."""
        variables = list(self.model.variables.values())
        tests = [test for test in self.tests(self.source.assumptions) if self.layout.known(test) != TRUE]
        return Model(variables, tests), Data(dict(self.layout.numbers))

    def tests(self, conditions: Iterable[Expr]) -> list[Expr]:
        """One on a general member is put for each."""
        found = [plain(test) for general in dict.fromkeys(conditions) for test in self._instances(general)]
        if any(self.layout.known(test) == FALSE for test in found if not has_arrays(test)):
            raise NoLayout("no small sizes meet the conditions")
        return list(dict.fromkeys(test for test in found if test != TRUE))

    def _instances(self, test: Expr) -> Iterator[Expr]:
        spans: dict[Expr, dict[Expr, None]] = defaultdict(dict)
        free = symbols_of(test) - self.layout.chosen.keys()
        members: list[At | Element] = [*loose_elements(test), *(name for name in free if isinstance(name, At))]
        for general in members:
            for axis, place in enumerate(general.indices):
                offset, running = place.as_coeff_Add()
                if running == EACH or isinstance(running, Index) and running in free:
                    spans[running] |= {member.indices[axis] - offset: None for member in self._seen[general.sample]}
        seen = {sample: dict(members) for sample, members in self._seen.items()}
        for values in product(*spans.values()):
            flat = self._at(dict(zip(spans, values, strict=True)), test)
            if not spans or all(n in seen.get(n.sample, ()) for n in symbols_of(flat) if isinstance(n, At)):
                yield flat
        self._seen = defaultdict(dict, seen) if spans else self._seen

    def _along(self, plate: Expr) -> list[Expr]:
        return self._between(ends_of(plate), {})

    def _between(self, ends: Sequence[Expr], places: Places) -> list[Expr]:
        first, last = (self.layout.value(plain(self._at(places, end))) for end in ends)
        if not (first.is_Integer and last.is_Integer and last - first < MOST_TERMS):
            raise CannotDerive("the members up to {} cannot be listed", ends[1])
        return list(map(Integer, range(first, last + 1)))

    def _at(self, places: Places, expr: Expr) -> Expr:
        if isinstance(expr, At | Element):
            return self._member(expr, places)
        if not expr.args and not isinstance(expr, Quoted):
            return places.get(expr, self.layout.chosen.get(expr, expr) if isinstance(expr, Index) else expr)
        if not contains(expr, _CHANGING) and symbols_of(expr).isdisjoint(places):
            return expr
        if getattr(expr, "picks_members", False):
            entries = self._at(places, expr.listed(len(self._between((S.One, expr.args[1]), places))))
            return plain(entries) if expr.is_Matrix else entries
        if hasattr(expr, "whole") and all(column.is_Integer for column in expr.args[2:]):
            return self._entry(expr, places)
        for kinds, rule in _RULES:
            if isinstance(expr, kinds) and (flat := rule(self, expr, places)) is not None:
                return flat
        return with_arguments(expr, [self._at(places, arg) for arg in expr.args])

    def _member(self, name: At | Element, places: Places) -> Expr:
        indices = [self.layout.value(plain(self._at(places, place))) for place in name.indices]
        return self._picked(name.sample, indices, places)

    def _picked(self, sample: Element, indices: list[Expr], places: Places) -> Expr:
        axis = next((axis for axis, place in enumerate(indices) if not place.is_Integer), None)
        if axis is None:
            self._seen[sample][member := sample.at(*indices)] = None
            return places.get(member, member)
        label, values = indices[axis], self._values_of(indices[axis], sample, axis)
        options = [self._picked(sample, [*indices[:axis], k, *indices[axis + 1 :]], places) for k in values]
        if sample.is_Matrix:
            return plain(Terms(*(Factors(Indicator(Equal(label, k)), x) for k, x in zip(values, options, strict=True))))
        return _choice(label, values, options)

    def _entry(self, node: Expr, places: Places) -> Expr:
        """Of a vector or a column, where a label says which."""
        whole, place, *column = (self._at(places, arg) for arg in node.args)
        if not (place.is_symbol and self.layout.is_random(place)):
            is_label = isinstance(place, At) and not self.layout.is_random(place)
            return node.func(whole, self.layout.value(place) if is_label else place, *column)
        values = self._between(self.source.law_of(place).support[:2], self._top)
        return _choice(place, values, [node.func(whole, k, *column) for k in values])

    def _values_of(self, label: Expr, sample: Element, axis: int) -> list[Expr]:
        if label.is_symbol and self.layout.is_random(label):
            return self._between(self.source.law_of(label).support[:2], self._top)
        if sample not in self.source.variables:
            raise CannotDerive("the values of {} cannot be listed", label)
        return sorted({member.indices[axis] for member in self.members(sample)})

    def _statistic(self, node: Aggregate, places: Places) -> Expr:
        outer = {key: at for key, at in places.items() if key != _GENERAL or index_of(node.plate) != EACH}
        along = self._between(ends_of(node.plate), places)
        terms = [self._at({**outer, index_of(node.plate): at}, node.body) for at in along]
        if isinstance(node, ProductOver):
            return Factors.of([term for term in terms if term != 1])
        if not isinstance(node, Total | Mean):
            return combined_terms(node, [(term, 1) for term in terms], len(terms))
        whole = Terms.of([term for term in terms if term != 0])
        whole = Fraction(whole, S(len(terms))) if isinstance(node, Mean) else whole
        return plain(whole) if node.is_Matrix else whole

    def _sum(self, node: SumOf, places: Places) -> Expr | None:
        if not runs_over_members(node):
            return None
        name = self.name(node.variable, places) if isinstance(node.variable, At | Element) else node.variable
        return Terms.of([self._at({**places, name: at}, node.body) for at in self._between(node.args[2:], places)])

    def _switch(self, node: Indicator | Cases, places: Places) -> Expr | None:
        """Where the layout decides it. The case that is not taken may name a member that does not exist."""
        test = plain(self._at(places, node.args[isinstance(node, Cases)]))
        verdict = self.layout.known(test) if symbols_of(test) <= self.layout.numbers.keys() else test
        if verdict not in (TRUE, FALSE):
            return None
        if isinstance(node, Indicator):
            return S.One if verdict == TRUE else S.Zero
        return self._at(places, node.args[0 if verdict == TRUE else 2])

    def _guarded(self, node: Expr, places: Places) -> Expr | None:
        guards = node.args[1:] if isinstance(node, Raised) or node.is_Pow else node.args
        if not any(isinstance(guard, Indicator) and self._switch(guard, places) == 0 for guard in guards):
            return None
        if isinstance(node, Raised) or node.is_Pow:
            return S.One
        return None if has_arrays(node) and plain(node).is_Matrix else S.Zero

    def _quoted(self, node: Quoted, places: Places) -> Expr:
        if not isinstance(node.expr, Tuple):
            quantity = self.name(node.expr, places)
            if isinstance(quantity, At) and self.layout.is_random(quantity) and quantity not in self.model.variables:
                raise NoLayout("there is no member {} at these sizes", quantity)
            return Quoted(quantity)
        return Quoted(Tuple(*(member for part in node.expr for member in self.each_of(part))))

    def _filled(self, node: Filled, places: Places) -> Expr:
        if contains(node.args[0], Query) and all(type(name) is Symbol for name in node.values):  # which it reads unseen
            return filled(self._at(places, node.args[0]), {k: self._at(places, x) for k, x in node.values.items()})
        return Filled(self._at(places, rewritten(node.args[0], {k: Named(x, "") for k, x in node.values.items()})))

    def _computed(self, node: Computed, places: Places) -> Expr | None:
        """Its recipe reads whole samples, so it is worked out at the given ones."""
        if not any(isinstance(arg, Element) or contains(arg, Index) and arg.is_symbol for arg in node.args):
            return None
        if self.layout.chosen.keys() & symbols_of(node) or not self.layout.given.is_numeric(
            self.layout.given.put_in(node)
        ):
            raise CannotDerive("{} has no value at small sizes", node)
        return Rational(str(evaluate(self.layout.given.put_in(node), self.layout.given.values, 35)))

    def _observations(self, part: Observed, places: Places) -> list[Observed]:
        name, value = part.variable, part.value
        if not isinstance(name, Element):
            return [observed(self.name(name, places), self._at(places, value))]
        members = self.members(name) if name in self.source.variables else []
        if value == name:
            return [observed(member, places.get(member)) for member in members]
        if not (isinstance(value, Tuple) or value.is_Matrix) or len(value) != len(members):
            return [observed(self.name(name, places), self._at(places, value))]
        return [observed(member, self._at(places, x)) for member, x in zip(members, value, strict=True)]

    def _conditions(self, conditions: Conditions, places: Places) -> Conditions:
        parts: list[Expr] = []
        for part in conditions.args:
            if isinstance(part, Observed):
                parts += self._observations(part, places)
            elif isinstance(part, Event):
                event = self._at(places, part.args[0])
                parts.append(Event(event, *self._bound(part, event, ())))
            elif isinstance(part, Slice):
                along = self._between(part.args[1:], places)
                parts += [observed(name) for at in along if (name := part.variable.at(at)) in self.model.variables]
            elif isinstance(part, Others):
                parts += map(observed, self.members(part.variable))
        left_out = {self.name(part.member, places) for part in conditions.args if isinstance(part, Others)}
        flat: Conditions = Conditions(*dict.fromkeys(p for p in parts if getattr(p, "variable", p) not in left_out))
        return flat

    def _bound(self, node: Average | Event, body: Expr, known: Iterable[Symbol]) -> list[Symbol]:
        owners = {getattr(name, "sample", name) for name in node.bound}
        names = symbols_of(body).difference(known) & self.model.variables.keys()
        return [name for name in self.model.random_in(Tuple(*names)) if getattr(name, "sample", name) in owners]

    def _average(self, node: Average, places: Places) -> Expr:
        body, conditions = self.name(node.body, places), self._conditions(node.conditions, places)
        return node.func(body, conditions, *self._bound(node, body, conditions.observed))

    def _density(self, node: DensityOf, places: Places) -> Expr:
        conditions, points = self._conditions(node.conditions, places), []
        for point in node.points:
            if isinstance(point.variable, Element) and EACH in places and _GENERAL not in places:
                points.append(observed(self.name(point.variable, places), self._at(places, point.value)))
            else:
                apart = (n for n in self.source.variables if isinstance(n, At) and n.sample == point.variable)
                named = {*conditions.observed, *(other.variable for other in node.points)}
                points += [*(observed(n) for n in apart if n not in named), *self._observations(point, places)]
        declared = self._declared(Conditions(*points), conditions)
        return DensityOf(conditions, *points) if declared is None else declared

    def _declared(self, points: Conditions, conditions: Conditions) -> Expr | None:
        """The model's own densities, if the conditions hold all the parents of the points and nothing below them."""
        variables, names = self.model.variables, points.observed
        if conditions.events or not all(name in variables and variables[name].law.normalised for name in names):
            return None
        known = {name for quantity in conditions.observed for name in symbols_of(quantity)} & variables.keys()
        if not all(isinstance(name, Symbol | Cases) or name.is_Matrix for name in conditions.observed):
            return None
        if any(above.symbol in names for above in self.model.ancestry(known)):
            return None
        values = {name: x for name, x in (conditions.fixed | points.fixed).items() if name.is_symbol}
        densities = []
        for name in names:
            source = self.source.variables[self.source.owner(name)]
            own = source.places(name) if source.plates else {}
            densities.append(self._at({**own, **values}, source.law.density_everywhere()))
        needed = symbols_of(Tuple(*densities)) & variables.keys() - symbols_of(Tuple(*values.values()))
        return Factors.of(densities) if needed <= {*known, *names} else None


def _choice(label: Expr, values: Sequence[Expr], options: Sequence[Expr]) -> Expr:
    choice = options[-1]
    for k, option in zip(values[-2::-1], options[-2::-1], strict=True):
        choice = Cases(option, Equal(label, k), choice)
    return choice


_RULES = (
    (Aggregate, Flat._statistic),
    (SumOf, Flat._sum),
    ((Indicator, Cases), Flat._switch),
    (Quoted, Flat._quoted),
    (Filled, Flat._filled),
    (Computed, Flat._computed),
    (Conditions, Flat._conditions),
    (Average, Flat._average),
    (DensityOf, Flat._density),
    ((Raised, Pow, Factors, Mul), Flat._guarded),
)
