"""Laws of vectors and matrices, and of several variables jointly."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from sympy import Add, Dummy, Expr, ImmutableMatrix, Integer, S, Symbol, Tuple

from symbayes.algebra.conditions import AtLeast, Equal, Greater, InRange
from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import concrete, nodes
from symbayes.algebra.matrices.arithmetic import described, fits, is_listable, is_symmetric, scaled_chain, terms_of
from symbayes.algebra.matrices.entries import entry, explicit, sum_of_entries
from symbayes.algebra.matrices.functions import FamilyLowering
from symbayes.algebra.matrices.nodes import ArraySymbol, has_unknown_arrays, shape_of
from symbayes.algebra.matrices.words import is_equal
from symbayes.algebra.nodes import contains, subexpressions, symbol, symbols_of
from symbayes.algebra.tidy import tidy
from symbayes.algebra.written import Approximate, Dotted, Factors, Raised, plain, rewritten, substitute
from symbayes.errors import CannotDerive, InputError
from symbayes.families import families_named
from symbayes.families.array_family import ArrayFamily, Rule
from symbayes.families.family import Form, Member, X
from symbayes.model.laws import Law, MemberLaw, Rewrite, TableLaw

MAX_BOUNDED = 12
MAX_CATEGORIES = 1000  # that are listed as a table


class ArrayMember(Member):
    family: ArrayFamily

    @cached_property
    def size(self) -> Expr:
        sizes = [shape_of(self.parameters[name])[0] for name in self.form.names if name in self.family.arrays]
        return max((size for size in sizes if size != 1), key=lambda size: size.is_Number, default=S.One)

    def written(self, text: str, **more: Expr) -> list[Expr]:
        """Formulas in the parameters of the first form, as the family writes them."""
        values = {name.name: value for name, value in self.standard.items()}
        return FamilyLowering(text, {"k": self.size, **values, **more}).formulas()

    @cached_property
    def standard(self) -> dict[Symbol, Expr]:
        values = map(plain, self._own(self.form.to_standard)) if self.form.to_standard else self.parameters.values()
        return dict(zip(map(symbol, self.family.forms[0].names), values, strict=True))

    def mapped(self, rewrite: Callable[[Expr], Expr]) -> ArrayMember:
        return ArrayMember(self.family, [rewrite(argument) for argument in self.arguments], self.form)

    def in_form(self, form: Form) -> ArrayMember:
        if form == self.form:
            return self
        return ArrayMember(self.family, self.declared(form.from_standard) or list(self.standard.values()), form)

    def declared(self, text: str, at: Expr = X) -> list[Expr]:
        return list(map(plain, self.written(text, x=at)))

    def by_rule(self, rule: Rule | None, **values: Expr) -> Member:
        """The law that one of its family's rules gives."""
        if rule is None:
            raise CannotDerive(f"the {self.family.title} family has no rule for this function of its variable")
        family = families_named(rule.family)[0]
        return Member(family, list(map(plain, self.written(rule.arguments, **values))), family.forms[rule.form])

    def moment(self, name: str, **places: Expr) -> list[Expr]:
        return self.written(text, **places) if (text := getattr(self.family, name)) else []

    def density(self, at: Expr) -> Expr:
        density = self._own(self.form.density, x=at)[0]
        if self.family.space != nodes.REAL:
            return density
        exponents = (node.args[1] for node in subexpressions(density) if isinstance(node, Raised))
        return rewritten(density, {e: plain(e) for e in exponents if not symbols_of(e) and plain(e).is_Integer})

    @cached_property
    def support(self) -> Support:
        return Support(S.One, self.size, True) if self.family.space == "category" else Support()

    @cached_property
    def conditions(self) -> list[Expr]:
        size = (
            [InRange(self.size, S.One, S.Infinity)] if self.family.space == "category" and self.size.is_symbol else []
        )
        return [*size, *self._scalar_conditions(self.form.conditions), *self._array_conditions(Greater)]

    @cached_property
    def limiting_conditions(self) -> list[Expr]:
        return [
            *self._scalar_conditions(self.family.limiting or self.form.conditions),
            *self._array_conditions(AtLeast),
        ]

    def _own(self, text: str, **more: Expr) -> list[Expr]:
        exact = (plain(value) if contains(value, Approximate) else value for value in self.arguments)
        arguments = dict(zip(self.form.names, exact, strict=True))
        return FamilyLowering(text, {"k": self.size, **arguments, **more}).formulas()

    def _scalar_conditions(self, text: str) -> list[Expr]:
        return [condition.func(*map(plain, condition.args)) for condition in self._own(text)]

    def _array_conditions(self, probability: type) -> Iterator[Expr]:
        """What the spaces of the parameters ask of the numbers in them."""
        for name, value in self.parameters.items():
            space = self.family.arrays.get(name, nodes.REAL)
            if space == nodes.REAL or len(terms_of(value)) != 1:
                continue
            coefficient, chain = scaled_chain(value)
            if space != nodes.SIMPLEX and coefficient != 1:
                yield Greater(coefficient, S.Zero)
            if len(chain) == 1 and concrete.is_concrete(chain[0]) and symbols_of(chain[0]):
                parts = concrete.leading_minors(chain[0]) if space == nodes.DEFINITE else concrete.entries_of(chain[0])
                order = probability if space == nodes.SIMPLEX else Greater
                yield from (order(part, S.Zero) for part in parts if symbols_of(part) and not _is_square(part, space))


class ArrayLaw(MemberLaw):
    member: ArrayMember

    @property
    def is_discrete(self) -> bool:
        return self.member.family.discrete

    def range_conditions(self) -> list[Expr]:
        """That probabilities add up to one bounds each of them."""
        x = self.variable
        if getattr(x, "space", "") != nodes.SIMPLEX or not x.shape[0].is_Integer or x.shape[0] > MAX_BOUNDED:
            return super().range_conditions()
        return [Equal(Add(*concrete.entries_of(explicit(x))), S.One)]

    def mapped(self, rewrite: Rewrite) -> Law:
        return member_law(rewrite(self.variable), self.member.mapped(rewrite))


class CategoricalLaw(TableLaw):
    """With a known number of categories it is a table, so all that works on tables works on it."""

    family = "Categorical"
    member: ArrayMember

    def __init__(self, variable: Symbol, member: ArrayMember) -> None:
        probabilities = member.parameters["p"]
        points = [Integer(k + 1) for k in range(member.size)]
        super().__init__(variable, [(point, tidy(entry(probabilities, point))) for point in points])
        self.member = member

    def mapped(self, rewrite: Rewrite) -> Law:
        return member_law(rewrite(self.variable), self.member.mapped(rewrite))

    def possible(self) -> Expr:
        return InRange(self.variable, S.One, self.member.size)

    def range_conditions(self) -> list[Expr]:
        return [self.possible()]

    def written(self) -> Expr | None:
        return Law.written(self)

    def _shown(self) -> list[tuple[str, Expr]]:
        return Law._shown(self)


class JointLaw(Law):
    """Several variables, as a product of laws that are each given the later ones."""

    def __init__(
        self, variable: Tuple, parts: Sequence[Law], family: str | None = None, shown: Sequence[tuple[str, Expr]] = ()
    ) -> None:
        super().__init__(variable, Support(), Dotted(*(part.density for part in parts)))
        self.parts, self.family, self.parameters = parts, family, list(shown)

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset().union(*(part.symbols for part in self.parts)) - set(self.variable)

    def mapped(self, rewrite: Rewrite) -> Law:
        """The variables keep their names, even where one has a given value."""
        hidden = {name: _stand_in(name) for name in self.variable}
        back = {stand_in: name for name, stand_in in hidden.items()}

        def protected(expr: Expr) -> Expr:
            return expr if expr in hidden else rewritten(rewrite(rewritten(expr, hidden)), back)

        shown = [(label, protected(value)) for label, value in self.parameters]
        return JointLaw(self.variable, [part.mapped(protected) for part in self.parts], self.family, shown)

    def density_everywhere(self) -> Expr:
        return Factors(*(part.density_everywhere() for part in self.parts))

    def _shown(self) -> list[tuple[str, Expr]]:
        return self.parameters


def _is_square(part: Expr, space: str) -> bool:
    """A probability such as `theta^2` asks nothing of `theta`."""
    return bool(space == nodes.SIMPLEX and part.is_nonnegative)


def member_of(law: Law) -> ArrayMember:
    if not isinstance(law.member, ArrayMember):
        raise CannotDerive("for a vector or a matrix, this is found only in a standard family")
    return law.member


def member_law(variable: Symbol, member: ArrayMember) -> Law:
    if member.family.space == "category" and member.size.is_Integer and member.size <= MAX_CATEGORIES:
        return CategoricalLaw(variable, member)
    return ArrayLaw(variable, member)


def refuse_outside(value: Expr, space: str, what: str, size: Expr | None = None, total: Expr | None = None) -> None:
    """Raises if a plain value cannot lie in the space. `what` is its name in the message."""
    wanted = "a square matrix" if space == nodes.DEFINITE else "a vector"
    rows, columns = shape_of(value)
    if not value.is_Matrix or not (fits(rows, columns) if space == nodes.DEFINITE else columns == 1 or size is None):
        raise InputError(f"{what} has to be {wanted}, but it is {described(value)}")
    if size is not None and not fits(rows, size):
        wanted = f"a {size} by {size} matrix" if space == nodes.DEFINITE else f"a vector of length {size}"
        raise InputError(f"{what} has to be {wanted}, but it is {described(value)}")
    if space == nodes.DEFINITE:
        _refuse_indefinite(value, what)
    elif space != nodes.REAL:
        _refuse_entries(value, space, what, total)


def _refuse_indefinite(value: Expr, what: str) -> None:
    if not is_symmetric(value) and not is_equal(value, value.T):
        raise InputError(f"{what} has to be symmetric, but {{}} is not", value)
    parts = [scaled_chain(term) for term in terms_of(value)]
    if parts and all(c.is_positive and chain[0].func is nodes.Identity for c, chain in parts):
        return
    for matrix in (
        [value] if not symbols_of(value) else [chain[0] for _, chain in parts if len(chain) == len(parts) == 1]
    ):
        if not symbols_of(matrix) and is_listable(matrix) and not isinstance(matrix, nodes.Identity):
            definite = concrete.is_definite(matrix := explicit(matrix))
            if definite is False or definite is None and any(m.is_nonpositive for m in concrete.leading_minors(matrix)):
                raise InputError(f"{what} has to be positive definite, but {{}} is not", matrix)


def _refuse_entries(value: Expr, space: str, what: str, total: Expr | None) -> None:
    if has_unknown_arrays(value) and not concrete.is_concrete(value) or not is_listable(value):
        if space == nodes.SIMPLEX and not is_equal(sum_of_entries(value), S.One):
            raise InputError(f"the entries of {what} have to add up to 1, which is not known of {{}}", value)
        return
    entries = concrete.entries_of(explicit(value))
    for cell in (cell for cell in entries if cell.is_number):
        if cell < 0 or cell == 0 and space == nodes.POSITIVE or space == nodes.COUNTS and not cell.is_Integer:
            kind = {nodes.POSITIVE: "positive", nodes.SIMPLEX: "probabilities", nodes.COUNTS: "counts"}[space]
            raise InputError(f"the entries of {what} have to be {kind}, but one is {{}}", cell)
    total = S.One if space == nodes.SIMPLEX else total
    if rows := _rows_picked_from(entries):
        for row in rows:
            _refuse_entries(row, space, what, total)
        return
    if total is not None and (total.is_number or space == nodes.SIMPLEX) and not is_equal(Add(*entries), total):
        whole = tidy(Add(*entries))
        advice = _ONE_TOO_MANY if space == nodes.SIMPLEX and symbols_of(whole) else ""
        raise InputError(f"the entries of {what} add up to {{}}, not {{}}{advice}", whole, total)


_ONE_TOO_MANY = "; say that they do (`assume a + b + c = 1`), or name each vector (`assume p is vector(k)`)"


def _rows_picked_from(entries: Sequence[Expr]) -> list[Expr]:
    """If these are one row of a written matrix, at a position that is not known, all the rows that they may be."""
    if not all(isinstance(cell, nodes.Entry) and isinstance(cell.args[0], ImmutableMatrix) for cell in entries):
        return []
    places = {place for cell in entries for place in cell.args[1:] if not place.is_Integer}
    if len(places) != 1:
        return []
    place, first = places.pop(), entries[0]
    count = first.args[0].shape[first.args[1:].index(place)]
    return [ImmutableMatrix([substitute(cell, {place: S(k + 1)}) for cell in entries]) for k in range(count)]


def _stand_in(name: Symbol) -> Symbol:
    if isinstance(name, ArraySymbol):
        return ArraySymbol(f"joint {name.name}", name.shape, name.space, name.total)
    return Dummy(name.name, real=True)
