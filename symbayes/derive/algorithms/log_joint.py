"""The logarithm of the joint density, as weighted sums along plates, and the part of it that holds one unknown."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from itertools import combinations

from sympy import Add, Expr, Mul, S, Symbol, Tuple, log

from symbayes.algebra.conditions import AllOf, Cases, Equal, Greater, Indicator, InRange, Less, conjuncts
from symbayes.algebra.moments import moments_in
from symbayes.algebra.nodes import At, Element, Index, contains, has_arrays, index, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions
from symbayes.algebra.samples import Aggregate, ProductOver, Total, ends_of, index_of
from symbayes.algebra.written import Answered, Factors, Log, Raised, plain, rewritten, settled, substitute
from symbayes.derive.algorithms.gibbs import kinds_of_member
from symbayes.derive.algorithms.grouped_counts import grouped_counts
from symbayes.derive.algorithms.log_terms import Piece, cases_of, class_plate, is_binary, is_label
from symbayes.derive.context import Context
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.terms import Term, blanket
from symbayes.derive.working.wording import side_by_side
from symbayes.errors import CannotDerive
from symbayes.kernels.products import factors_of, merged
from symbayes.kernels.tails import positive
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, TableLaw
from symbayes.model.model import Model, Variable

Plates = tuple[Expr, ...]
MOST_FACTORS = 8  # of open sign, in the products that a model's families need to be positive


def as_one_condition(ranges: Sequence[Expr]) -> list[Expr]:
    """The ranges of free letters, joined so that the sums of other steps may keep those letters."""
    return [AllOf(*ranges)] if ranges else []


class JointInLogs:
    """Of the conditions, some further variables, and all that they depend on."""

    def __init__(self, named: Sequence[Symbol], conditions: Conditions, context: Context) -> None:
        if conditions.parts:
            raise CannotDerive("the data must be whole samples here; declare the members that are missing apart")
        in_events = context.model.random_in(Tuple(*conditions.events))
        model = _part_of(context.model, [*named, *conditions.observed, *in_events])
        of_classes = [test for variable in model.variables.values() for test in _of_each_class(variable.law)]
        known = [*of_classes, *_of_factors(model, context)]
        self.counts = grouped_counts(model, conditions)
        known += [test for each in self.counts.values() for test in each.needs]
        self.model = model = Model(list(model.variables.values()), [*model.assumptions, *known])
        self.conditions, self.facts = conditions, context.all_facts().also(*known)
        self.unknown = [name for name in model.variables if name not in conditions.observed]
        joint = Joint([], conditions, context)
        self.terms = [self._term(variable, joint) for variable in model.variables.values()]

    def is_unknown(self, name: Symbol) -> bool:
        return self.model.owner(name) in self.unknown

    def terms_with(self, names: Sequence[Symbol], ranges: Sequence[Expr] = ()) -> list[Term]:
        """The parts of the densities that hold one of these variables or parameters, or this one member."""
        member = names[0]
        if isinstance(member, At) and member not in self.model.variables:
            facts = self.facts.also(*ranges)
            return [piece for term in self.terms for piece in blanket(term, member, facts).pieces]
        return [term for term in self.terms if symbols_of(term.written).intersection(names)]

    def pieces(self, terms: Sequence[Term], held: Collection[Symbol] = ()) -> list[Piece]:
        """A label that is not `held` is taken case by case, so that only its indicators are left to average."""
        pieces: list[Piece] = []
        for term in terms:
            density, weight = _unweighted(term.written)
            pieces += self._by_cases(density, weight, term.plates, held)
        return [piece for piece in pieces if piece.summands or piece.gates]

    def logarithm(self, term: Term) -> Expr:
        """As in `Σ log p(x[i] | mu)`."""
        density, weight = _unweighted(term.written)
        return reduce(Total, term.plates, side_by_side(weight, Log(Answered(density, _unweighted(term.each)[0]))))

    def _term(self, variable: Variable, joint: Joint) -> Term:
        term, law = joint.term(variable, {}), joint.law(variable.symbol)
        at = self.conditions.fixed.get(variable.symbol, law.variable)
        if law.atoms and not law.is_discrete:
            raise CannotDerive("{} has a point mass beside its density; declare a label that says which it takes", at)
        if law.member and law.traits.space == "category":
            term = term._replace(written=_chance_of(at, law.member.parameters["p"]))
        elif isinstance(law, TableLaw) and is_label(law) and not is_binary(law):
            term = term._replace(
                written=Factors(*(Raised(mass, Indicator(Equal(at, point))) for point, mass in law.atoms))
            )
        elif not law.atoms and not law.is_discrete and not law.shape:
            ends = [end for end in law.support[:2] if symbols_of(end)]
            gates = [Indicator(test) for test in law.range_conditions() if any(map(test.has, ends))]
            term = term._replace(written=side_by_side(rewritten(law.density, {law.variable: at}), *gates))
        return term._replace(written=rewritten(term.written, self.conditions.fixed)).with_named_index()

    def _by_cases(
        self, density: Expr, weight: Expr, plates: tuple[Expr, ...], held: Collection[Symbol]
    ) -> Iterator[Piece]:
        names = (name for name in self.model.random_in(density) if self.is_unknown(name))
        labels = [
            name for name in names if is_label(law := self.model.law_of(name)) and (name not in held or is_binary(law))
        ]
        labels = [label for label in labels if label in symbols_of(_without_tests(density, label))]
        if not labels and (switch := self._known_switch(density, held)) is not None:
            then, test, otherwise = switch.args
            for value, where in ((then, plain(test)), (otherwise, plain(test).negated())):
                there = rewritten(density, {switch: value})
                yield from self._by_cases(there, weight * Indicator(where).reduced(), plates, held)
            return
        if not labels:
            yield self._in_logs(*self._at_one_position(density, weight, plates))
            return
        label = labels[0]
        if not {name for name in symbols_of(label) if isinstance(name, Index | Element)} <= {*map(index_of, plates)}:
            raise CannotDerive(
                "a density has a sum over the labels {}, so they cannot be taken case by case", label.sample
            )
        cases = [
            (
                value,
                list(
                    self._by_cases(settled(rewritten(density, {label: value})), weight * sign, (*more, *plates), held)
                ),
            )
            for value, sign, more in cases_of(label, self.model.law_of(label), density, [*map(index_of, plates)])
        ]
        pieces = [piece for _, some in cases for piece in some]
        # What is the same in every case needs no indicator.
        same = pieces[0].summands if len(pieces) == len(cases) else ()
        same = tuple(s for s in same if all(s in p.summands for p in pieces) and cases[0][0] not in symbols_of(s))
        yield from (piece._replace(summands=tuple(s for s in piece.summands if s not in same)) for piece in pieces)
        yield Piece(plates, weight, same)

    def _at_one_position(self, density: Expr, weight: Expr, plates: tuple[Expr, ...]) -> tuple[Expr, Expr, Plates]:
        """A sum over `j` with the weight `I(j = k + 1)` has one term, if that position is among its own."""
        tests = (factor.args[0] for factor in Mul.make_args(weight) if isinstance(factor, Indicator))
        for test in (test for test in tests if isinstance(test, Equal) and not test.right.has(test.left)):
            own = next((plate for plate in plates if index_of(plate) == test.left), None)
            others, place = tuple(plate for plate in plates if plate != own), {test.left: test.right}
            facts = self.facts.also(*(InRange(index_of(plate), *ends_of(plate)) for plate in others))
            if (
                own is not None
                and not Tuple(*others).has(test.left)
                and facts.holds(InRange(test.right, *ends_of(own)))
            ):
                return rewritten(density, place), facts.decided(substitute(weight, place)), others
        return density, weight, plates

    def _known_switch(self, density: Expr, held: Collection[Symbol]) -> Expr | None:
        """A choice that a position or the data make."""
        for node in (node for node in subexpressions(density) if isinstance(node, Cases)):
            names = [name for name in self.model.random_in(node.args[1]) if self.is_unknown(name)]
            if all(name in held and is_label(self.model.law_of(name)) for name in names) and not contains(
                density, Aggregate
            ):
                return node
        return None

    def _in_logs(self, density: Expr, weight: Expr, plates: tuple[Expr, ...]) -> Piece:
        powers = dict(merged(factors_of(density, self.facts)))
        if powers.get(S.Pi, S.NaN) == powers.get(S(2)):
            powers[2 * S.Pi] = powers.pop(S.Pi)
            del powers[S(2)]
        factors = list(powers.items())
        gates = tuple(base for base, _ in factors if isinstance(base, Indicator) or base == 0)
        summands = (self._logarithm(*factor, plates) for factor in factors if factor[0] not in gates)
        return Piece(
            plates, weight, tuple(term for whole in summands for term in Add.make_args(whole) if term != 0), gates
        )

    def _logarithm(self, base: Expr, exponent: Expr, plates: tuple[Expr, ...]) -> Expr:
        if base is S.Exp1:
            return exponent
        if has_arrays(base):
            from symbayes.algebra.matrices.entries import at_position
            from symbayes.algebra.matrices.nodes import EntryProduct

            if isinstance(base, EntryProduct):
                plate = class_plate(base.args[1], base, [*map(index_of, plates)])
                base = ProductOver(at_position(base.args[0], index_of(plate)), plate)
        if isinstance(base, ProductOver):
            return exponent * self._in_logs(base.body, S.One, (base.plate,)).value
        return Mul(exponent, log(base))


def _chance_of(category: Expr, chances: Expr) -> Expr:
    """A choice between vectors stays a choice, so that its logarithm can be taken case by case."""
    from symbayes.algebra.matrices.entries import entry

    def in_cases(chance: Expr) -> Expr:
        tests = (node for node in subexpressions(chance) if isinstance(node, Indicator) and contains(node, Index))
        if not chance.is_Add or (test := next((node for node in tests if not node.has(category)), None)) is None:
            return chance
        then, otherwise = (in_cases(substitute(chance, {test: value})) for value in (S.One, S.Zero))
        return Cases(then, test.args[0], otherwise)

    return in_cases(entry(chances, category))


def _without_tests(density: Expr, label: Symbol) -> Expr:
    """A table has its label only in exponents such as `I(z = 2)`, which are cases already."""
    powers = (
        node for node in subexpressions(density) if isinstance(node, Raised) and isinstance(node.args[1], Indicator)
    )
    return rewritten(density, {node: node.args[0] for node in powers if symbols_of(node.args[1]) == symbols_of(label)})


def _unweighted(written: Expr) -> tuple[Expr, Expr]:
    """A density, and the indicator of the positions at which it counts."""
    if isinstance(written, Raised) and isinstance(written.args[1], Indicator):
        density, weight = _unweighted(written.args[0])
        return density, weight * plain(written.args[1])
    return written, S.One


def _of_each_class(law: Law) -> Iterator[Expr]:
    """What a family needs of `v[z[i]]`, it needs of every `v[k]`."""
    for test in (part for whole in (law.member.conditions if law.member else ()) for part in conjuncts(plain(whole))):
        picked = [
            name for name in symbols_of(test) if isinstance(name, At) and contains(Tuple(*name.indices), (At, Element))
        ]
        if len(picked) == 1 and symbols_of(test) == symbols_of(picked[0]) and not has_arrays(test):
            yield substitute(test, {picked[0]: picked[0].sample.at(*map(index, "klr"[: len(picked[0].indices)]))})


def _of_factors(model: Model, context: Context) -> list[Expr]:
    """Where a family needs `f p > 0`, the logarithm is taken apart, so each factor has to be positive.

    That is a condition on the answer, unless no other signs keep all such products positive.
    """
    facts = context.all_facts()
    members = (variable.law.member for variable in model.variables.values() if variable.law.member)
    tests = (plain(test) for member in members for whole in member.conditions for test in conjuncts(whole))
    margins = (test.left if isinstance(test, Greater) else test.right for test in tests if _is_sign(test))
    products = [
        [(base.primitive()[1], k) for base, k in (f.as_base_exp() for f in Mul.make_args(whole)) if not base.is_number]
        for whole in margins
        if all(type(name) is Symbol for name in symbols_of(whole)) and not model.random_in(whole)
    ]
    products = [factors for factors in products if all(k.is_Integer for _, k in factors)]
    bases = list(dict.fromkeys(base for factors in products for base, _ in factors if facts.sign(base) != 1))
    if len(bases) > MOST_FACTORS or any(facts.side(base) == -1 for base in bases):
        return []

    def may_be_negative(some: Sequence[Expr]) -> bool:
        if any(sum(k for base, k in factors if base in some) % 2 for factors in products):
            return False
        signed = [-base if base in some else base for base in bases]
        return not any(
            Facts(Greater(other, S.Zero) for other in signed if other != one).side(one) == -1 for one in signed
        )

    needs = [positive(base) for base in bases]
    if any(may_be_negative(some) for count in range(len(bases)) for some in combinations(bases, count + 1)):
        context.provide(needs)
    return needs


def _is_sign(test: Expr) -> bool:
    return isinstance(test, Greater) and test.right == 0 or isinstance(test, Less) and test.left == 0


def free_letter(context: Context, *beside: Expr, wanted: str = "k") -> Symbol:
    """For a position or a class that is left general."""
    sizes = (plate for variable in context.model.variables.values() for plate in variable.plates)
    formulas = (
        name for variable in context.model.variables.values() for name in (variable.symbol, *variable.law.symbols)
    )
    taken = {name.name for name in symbols_of(Tuple(*beside, *sizes, *formulas)) if not isinstance(name, Index)}
    taken |= {index_of(node.plate).name for node in subexpressions(Tuple(*beside)) if isinstance(node, Aggregate)}
    return symbol(next(letter for letter in (wanted, *"klcsuh", "k_prime") if letter not in taken))


def _part_of(model: Model, names: Sequence[Symbol]) -> Model:
    variables = model.ancestry(names)
    others = model.variables.keys() - {variable.symbol for variable in variables}
    return Model(
        variables, [test for test in model.assumptions if others.isdisjoint(map(model.owner, symbols_of(test)))]
    )


def in_general(context: Context) -> Context:
    """Without the given values, and without what one statement assumes of its free letters and its moments."""
    variables = tuple(context.model.variables.values())
    names = symbols_of(Tuple(*(part for v in variables for part in (v.symbol, *v.law.symbols, *v.plates))))
    spans = [test for test in context.model.assumptions if isinstance(test, InRange) and type(test.args[0]) is Symbol]
    free = [span for span in spans if span.args[0] not in names]
    tests = tuple(test for test in context.model.assumptions if test not in free and not moments_in(test))
    return context.with_(context.memory.setdefault(("general", variables, tests), Model(variables, tests)), Data())


def general_member(sample: Variable, context: Context) -> tuple[At, tuple[Expr, ...]]:
    """With a plain letter for each index, and their ranges, the outermost last."""
    (member, ranges, _), *others = kinds_of_member(sample, context)
    if others:
        raise CannotDerive(
            "the members of {} differ in their neighbours, so they have no one update", symbol(sample.symbol.name)
        )
    order = [sample.places(member)[index_of(plate)] for plate in sample.plates]
    if not any(symbols_of(Tuple(*span.args[1:])).intersection(order) for span in ranges):
        order = list(member.indices)[::-1]
    return member, tuple(sorted(ranges, key=lambda span: order.index(span.args[0])))
