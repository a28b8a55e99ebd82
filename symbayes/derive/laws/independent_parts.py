"""Writes a function of a vector or a matrix through a few numbers, whose laws are known in turn.

The scalar engine then answers any question about it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count, permutations
from typing import NamedTuple

from sympy import Add, Expr, Integer, Mul, S, Symbol

from symbayes.algebra.conditions import Condition, Equal, Relation, relation
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import added, inverse, is_mirrored, times, trace, transposed
from symbayes.algebra.matrices.entries import entry, in_entries, sum_of_entries
from symbayes.algebra.matrices.nodes import ArraySymbol, Entry, Scalar
from symbayes.algebra.matrices.polynomials import NotPolynomial, affine_in, is_nothing, quadratic_in
from symbayes.algebra.matrices.words import is_equal, tidy_with_totals
from symbayes.algebra.nodes import At, item, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions
from symbayes.algebra.rational import factorised, is_zero, linear_in
from symbayes.algebra.tidy import size, tidy
from symbayes.algebra.written import Named, plain, rebuilt, substitute
from symbayes.derive.context import Context, Found
from symbayes.derive.laws.linear_images import array_law_of, known_entries, linear_image, resting_on, spread_between
from symbayes.derive.working.lemmas import cited
from symbayes.derive.working.wording import state_law
from symbayes.errors import CannotDerive
from symbayes.families.family import Member
from symbayes.model.array_laws import member_of
from symbayes.model.facts import Facts
from symbayes.model.laws import MemberLaw
from symbayes.model.model import Model, Variable
from symbayes.model.working import Working

MOST_GROUPS = 4


class Piece(NamedTuple):
    """A number made from an array. `letter` is the variable of its law."""

    quantity: Expr
    found: Found

    @property
    def letter(self) -> Symbol:
        return self.found.law.variable

    @property
    def written(self) -> Expr:
        return _written(self.quantity, self.letter)


class Letters:
    """Hands out names that the problem does not use. Within a model, a letter keeps its one meaning."""

    def __init__(self, whole: Expr, context: Context) -> None:
        self.meanings: dict[str, Expr] = context.memory.setdefault((Letters, context.model), {})
        self.taken = context.names_taken(whole)
        self.defined = [node for node in subexpressions(whole) if isinstance(node, Named) and len(node.args) == 2]

    def new(self, quantity: Expr) -> Symbol:
        if (
            isinstance(quantity, Entry)
            and quantity.whole.is_symbol
            and not isinstance(quantity.whole, At)
            and quantity.args[-1].is_Integer
            and len(quantity.args) == 2
        ):
            return item(quantity.whole.name, int(quantity.args[1]))
        own = (node.name for node in self.defined if not plain(node).is_Matrix and is_zero(plain(node) - quantity))
        names = chain(own, "uvwrsq", (f"u{k}" for k in count(1)))
        name = next(name for name in names if name not in self.taken and self.meanings.get(name, quantity) == quantity)
        self.meanings[name] = quantity
        self.taken.add(name)
        return symbol(name)


def in_pieces(
    g: Expr, x: ArraySymbol, conditions: Conditions, context: Context, letters: Letters
) -> tuple[Expr, list[Piece]]:
    """The plain number or event with the pieces' letters in the place of `x`."""
    found = array_law_of(x, conditions, context)
    cut = {nodes.SIMPLEX: _of_probabilities, nodes.COUNTS: _of_counts, nodes.DEFINITE: _of_matrix}.get(
        x.space, _of_vector
    )
    known = known_entries(x, conditions)
    g = substitute(g, {cell: value for cell, value in known.items() if x not in symbols_of(value)})
    hidden = {cell: symbol(f"known {cell}") for cell in known}
    if cut is _of_vector and any(
        symbols_of(line) & {*hidden.values()} for line in _linear_parts(substitute(g, hidden), x)
    ):
        rewritten, pieces = cut(g, x, found, conditions, context, letters)  # a piece is written in the user's terms
    else:
        rewritten, pieces = cut(substitute(g, hidden), x, found, conditions, context, letters)
    if x in symbols_of(substitute(rewritten, hidden)):
        raise CannotDerive("no rule here gives the distribution of this function of {}", x)
    return substitute(rewritten, {hidden[cell]: value for cell, value in known.items()}), pieces


def are_apart(pieces: Sequence[Piece]) -> bool:
    """Whether they are independent."""
    return not any(one.letter in other.found.law.symbols for one, other in permutations(pieces, 2))


def with_pieces(pieces: Sequence[Piece], context: Context) -> Context:
    """A view of the model in which each piece is a variable."""
    model = context.model
    laws = [piece.found.law for piece in pieces]
    others = model.variables.keys() - {name for piece in pieces for name in symbols_of(piece.quantity)}
    others |= {law.variable for law in laws}
    variables = [Variable(law.variable, law, law.symbols & others - {law.variable}) for law in laws]
    needs = [need for law in laws if law.member for need in law.member.conditions if symbols_of(need)]
    return context.with_(Model([*model.variables.values(), *variables], [*model.assumptions, *needs]))


def _written(quantity: Expr, letter: Symbol) -> Expr:
    return quantity if isinstance(letter, At) else Named(quantity, letter.name)


def _piece(
    quantity: Expr,
    member: Member,
    whole: Found,
    why: str,
    conditions: Conditions,
    context: Context,
    letters: Letters,
    given: Sequence[Piece] = (),
) -> Piece:
    """`why` has a place for the array. The law is that `given` some earlier pieces, and is in their letters."""
    facts = context.facts(conditions)
    law = MemberLaw(letter := letters.new(quantity), member.mapped(lambda value: tidy_with_totals(value, facts.tidy)))
    written, more = _written(quantity, letter), conditions.also(*(piece.quantity for piece in given))
    stated = law.mapped(lambda part: substitute(part, {piece.letter: piece.quantity for piece in given}))

    def explain(work: Working) -> None:
        whole.explain(work)
        if not isinstance(letter, At):
            work.say("Write {}.", Equal(letter, quantity))
        work.say(why, whole.law.variable)
        state_law(work, written, more, stated)

    return Piece(quantity, resting_on(whole, conditions, cited(written, more, stated, explain)._replace(law=law)))


def _of_vector(
    g: Expr, x: ArraySymbol, found: Found, conditions: Conditions, context: Context, letters: Letters
) -> tuple[Expr, list[Piece]]:
    """Linear functions of a normal vector are normal, and independent once they are uncorrelated."""
    if standardised := _of_distance(g, x, found, conditions, context, letters):
        return standardised
    pieces: list[Piece] = []
    slopes: list[Expr] = []
    values = {}
    g = _with_gaps(g, x)
    for line in dict.fromkeys(_linear_parts(g, x)):
        slope, rest, through = affine_in(line, x)[0], line, S.Zero
        for piece, other in zip(list(pieces), slopes, strict=False):
            shared, own = (spread_between(row, other, x, member_of(found.law), conditions) for row in (slope, other))
            share = tidy(shared / own)
            rest, through = rest - share * piece.quantity, through + share * piece.letter
        rest = rest.expand(deep=False) if pieces else rest
        if is_nothing(slope := affine_in(rest, x)[0]):
            values[line] = through + affine_in(rest, x)[1]
            continue
        if pieces and not found.law.traits.is_gaussian:
            raise CannotDerive(
                "this depends on {} in more than one direction, which is worked out only for a normal vector", x
            )
        letter = letters.new(rest)
        pieces.append(Piece(rest, linear_image(_written(rest, letter), letter, x, found, conditions, context)))
        slopes.append(slope)
        values[line] = through + letter
    return substitute(g, values), pieces


def _of_distance(
    g: Expr, x: ArraySymbol, found: Found, conditions: Conditions, context: Context, letters: Letters
) -> tuple[Expr, list[Piece]] | None:
    """A quadratic form that is a multiple of a normal vector's squared distance from its mean, in its own metric."""
    forms = {n for n in subexpressions(g) if isinstance(n, nodes.Inner | nodes.EntrySum) and x in symbols_of(n)}
    if not found.law.traits.is_gaussian or len(forms) != 1 or known_entries(x, conditions):
        return None
    member = member_of(found.law)
    (form,), (mean, spread), k = forms, member.standard.values(), x.shape[0]
    try:
        weight = tidy(trace(times(quadratic_in(form, x).second, spread)) / k)
    except NotPolynomial:
        return None
    gap = added(x, -mean)
    if weight == 0 or not is_equal(form, times(weight, transposed(gap), inverse(spread), gap)):
        return None
    why = "Standardised, the entries of {} are independent standard normals, and this is the sum of their squares. So"
    piece = _piece(form / weight, member.by_rule(member.family.distance), found, why, conditions, context, letters)
    return substitute(g, {form: weight * piece.letter}), [piece]


def _with_gaps(g: Expr, x: Symbol) -> Expr:
    """`a > b` as `a - b > 0`, where both sides vary."""
    if isinstance(g, Relation) and all(x in symbols_of(side) for side in g.args):
        return g.func(g.left - g.right, S.Zero)
    return rebuilt(g, [_with_gaps(arg, x) for arg in g.args]) if g.has(Relation) and x in symbols_of(g) else g


def _linear_parts(g: Expr, x: Symbol) -> Iterator[Expr]:
    """The largest parts of the formula that are linear in the vector."""
    if x not in symbols_of(g) or g.is_Matrix:
        return
    try:
        if not isinstance(g, Condition):
            affine_in(g, x)
            yield g
            return
    except NotPolynomial:
        pass
    for arg in g.args:
        yield from _linear_parts(arg, x)


def _of_probabilities(
    g: Expr, x: ArraySymbol, found: Found, conditions: Conditions, context: Context, letters: Letters
) -> tuple[Expr, list[Piece]]:
    """Sums of entries are Dirichlet again, and the share of each in the next larger sum is an independent beta."""
    g, known = in_entries(g, lambda node: x in symbols_of(node)), known_entries(x, conditions)
    groups = _groups(g, x)
    _refuse_known(groups, known)
    if len(groups) > MOST_GROUPS:
        raise CannotDerive("this depends on more than {} entries of {} separately", Integer(MOST_GROUPS), x)
    is_whole = sum(map(len, groups)) + len(known) == x.shape[0]
    sticks = [symbol(f"stick {k}") for k in range(len(groups) - is_whole)]
    facts = context.facts(conditions).also(*(relation(a, "<", b) for s in sticks for a, b in ((S.Zero, s), (s, S.One))))
    if known:
        g = substitute(g, {cell: (1 - Add(*known.values())) * cell for group in groups for cell in group})
    choices = [(_on_sticks(g, order, sticks, facts), order) for order in permutations(groups)]
    rewritten, order = min(
        choices, key=lambda choice: (len(symbols_of(choice[0]).intersection(sticks)), size(choice[0]))
    )
    whole = member_of(found.law)
    alpha, pieces = plain(whole.arguments[-1]), []

    def total(vector: Expr, count: int) -> Expr:
        if count > len(order) or count == len(order) and is_whole:
            return sum_of_entries(vector) - _at_places(vector, known)
        return _at_places(vector, (cell for group in order[:count] for cell in group))

    for k, stick in enumerate(sticks, start=1):
        if stick in symbols_of(rewritten):
            member = whole.by_rule(whole.family.marginal, part=total(alpha, k), whole=total(alpha, k + 1))
            why = _SHARE if total(x, k + 1) != 1 else _PART
            pieces.append(_piece(total(x, k) / total(x, k + 1), member, found, why, conditions, context, letters))
            rewritten = substitute(rewritten, {stick: pieces[-1].letter})
    return rewritten, pieces


_PART = "Merging categories of {} adds up their parameters, and with two categories a Dirichlet is a beta. So"
_SHARE = (
    "The entries of {} are distributed like independent gamma variables over their sum, and the share of one gamma"
    " in a sum of two is beta, whatever that sum is. So"
)


def _at_places(vector: Expr, cells: Iterable[Expr]) -> Expr:
    """The sum of the vector's entries in the places of these entries of another."""
    return Add(*(entry(vector, cell.args[1]) for cell in cells))


def _refuse_known(groups: list[list[Expr]], known: Collection[Expr]) -> None:
    if named := [cell for group in groups for cell in group if cell in known]:
        raise CannotDerive("write this with {} on its own, since it is among the conditions", named[0])


def _groups(g: Expr, x: Symbol) -> list[list[Expr]]:
    """The entries that the formula names, with those together that it only ever adds up."""
    cells = {node for node in subexpressions(g) if isinstance(node, Entry) and node.whole == x}
    if not all(cell.args[1].is_Integer for cell in cells):
        raise CannotDerive("name the entries of {} by number here, such as {}", x, entry(x, S.One))
    groups: list[list[Expr]] = []
    for cell in sorted(cells, key=lambda cell: cell.args[1]):
        for group in groups:
            if _is_defined_without(g, cell) and _same(substitute(g, {group[0]: group[0] + cell, cell: S.Zero}), g):
                group.append(cell)
                break
        else:
            groups.append([cell])
    return groups


def _is_defined_without(g: Expr, cell: Expr) -> bool:
    return not any(node.is_Pow and node.base == cell and not node.exp.is_positive for node in subexpressions(g))


def _same(left: Expr, right: Expr) -> bool:
    return bool(left == right or not left.has(Condition, S.ComplexInfinity, S.NaN) and is_zero(left - right))


def _on_sticks(g: Expr, order: Sequence[list[Expr]], sticks: list[Symbol], facts: Facts) -> Expr:
    """Stick `k` is the share of the first `k` groups in the first `k + 1`; the last may be their share in all."""
    values = {}
    for k, group in enumerate(order):
        values.update(dict.fromkeys(group, S.Zero))
        values[group[0]] = Mul(*sticks[k:]) * (1 - sticks[k - 1] if k else 1)
    return _simplified(substitute(g, values), sticks, facts)


def _simplified(g: Expr, sticks: list[Symbol], facts: Facts) -> Expr:
    """A comparison loses the factors that are positive, and is solved if one stick is left."""
    if not isinstance(g, Relation):
        return rebuilt(g, [_simplified(arg, sticks, facts) for arg in g.args]) if g.has(Relation) else facts.tidy(g)
    sides = [facts.tidy(side) for side in g.args]
    number, factors = factorised(sides[0] - sides[1])
    gap = Mul(number, *((facts.sign(factor) or factor) ** degree for factor, degree in factors))
    left = symbols_of(gap).intersection(sticks)
    if (
        len(left) == 1
        and (line := linear_in(gap, stick := min(left, key=str)))
        and (side := facts.sign(line[0]))
        and not symbols_of(line[0] + line[1]) & left
    ):
        solved = g.func(stick, tidy(-line[1] / line[0]))
        return solved if side == 1 else g.func(*solved.args[::-1]).mirrored()
    return g.func(gap, S.Zero) if left < symbols_of(Add(*sides)).intersection(sticks) else g.func(*sides)


def _of_counts(
    g: Expr, x: ArraySymbol, found: Found, conditions: Conditions, context: Context, letters: Letters
) -> tuple[Expr, list[Piece]]:
    g, known = in_entries(g, lambda node: x in symbols_of(node)), known_entries(x, conditions)
    groups = sorted(_groups(g, x), key=len)
    _refuse_known(groups, known)
    if not 0 < len(groups) <= MOST_GROUPS or any(group[1:] for group in groups[:-1]):
        raise CannotDerive("this depends on more than {} entries of {}, or on two sums of them", S(MOST_GROUPS), x)
    whole = member_of(found.law)
    count, weights = map(plain, whole.arguments)
    trials, left = count - Add(*known.values()), sum_of_entries(weights) - _at_places(weights, known)
    pieces: list[Piece] = []
    for group in groups:
        part = _at_places(weights, group)
        g = substitute(g, dict.fromkeys(group[1:], S.Zero))
        if pieces and is_zero(left - part):  # the last category takes the trials that are left
            return substitute(g, {group[0]: trials}), pieces
        member = whole.by_rule(whole.family.marginal, trials=trials, part=part, whole=left)
        why = _LEFT_OVER if known or pieces else "Merging the other categories of {} leaves two, so"
        pieces.append(_piece(Add(*group), member, found, why, conditions, context, letters, list(pieces)))
        g = substitute(g, {group[0]: pieces[-1].letter})
        trials, left = trials - pieces[-1].letter, left - part
    return g, pieces


_LEFT_OVER = "The trials that are left fall in the other categories of {}, with their weights as before. So"


def _of_matrix(
    g: Expr, x: ArraySymbol, found: Found, conditions: Conditions, context: Context, letters: Letters
) -> tuple[Expr, list[Piece]]:
    """`a' x a` is a one-dimensional matrix of the same family."""
    forms = list(
        dict.fromkeys(node for node in subexpressions(g) if isinstance(node, Scalar) and x in symbols_of(node))
    )
    form = forms[0]
    is_diagonal = isinstance(form, Entry) and form.whole == x and form.args[1] == form.args[2]
    is_square = isinstance(form, nodes.Inner) and form.args[1:-1] == (x,) and is_mirrored(form.args)
    if len(forms) > 1 or not (is_diagonal or is_square):
        raise CannotDerive("only the distribution of a diagonal entry of {0}, or of a' {0} a, is known", x)
    whole = member_of(found.law)
    member = whole.by_rule(whole.family.marginal, part=substitute(form, {x: plain(whole.arguments[-1])}))
    why = "Any one direction of {} has the one-dimensional law of the same kind:"
    piece = _piece(form, member, found, why, conditions, context, letters)
    return substitute(g, {form: piece.letter}), [piece]
