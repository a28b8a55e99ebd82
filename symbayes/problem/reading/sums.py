"""Sums, products and other statistics over the members of samples and the entries of vectors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, Integer, Mul, S

from symbayes.algebra import samples
from symbayes.algebra.conditions import AtLeast, AtMost, Indicator
from symbayes.algebra.nodes import EACH, Element, by_name, contains, has_arrays, index, subexpressions, symbol
from symbayes.algebra.queries import Slice
from symbayes.algebra.samples import combined_terms, ends_of, index_of, loose_elements, plate_of, reindexed
from symbayes.algebra.written import Factors, Fraction, Negated, Raised, Root, Terms, Vector, plain, rewritten
from symbayes.errors import InputError, LimitExceeded
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.reading.axes import runs_along_each
from symbayes.problem.reading.lines import is_indexed, names_in, places_of, shifted_letter
from symbayes.problem.reading.members import plates_at, plates_in_order

if TYPE_CHECKING:
    from symbayes.problem.reading.expressions import ScopeLowering

MAX_TERMS = 1000
AGGREGATES = {
    "sum": samples.Total,
    "prod": samples.ProductOver,
    "mean": samples.Mean,
    "var": samples.SampleVariance,
    "sd": samples.SampleVariance,
    "min": samples.SampleMin,
    "max": samples.SampleMax,
}
OF_DISTRIBUTIONS = {"mean": "E", "var": "Var", "sd": "SD"}


def aggregate(node: tree.Call, lowering: ScopeLowering) -> Expr:
    """`sum(x)`, `mean(log(x))` and the like: over all the members."""
    letters = list(dict.fromkeys(_letters(node.arguments[0], lowering)))
    if len(letters) > 1:
        axes = (axis for own in lowering.scope.axes.values() for axis in own)
        dependent = {axis.letter for axis in axes if {*names_in(axis.last)} & {*letters}}
        letters.sort(key=lambda letter: letter not in dependent)  # the inner sum's range may use the outer's letter
        inner = node._replace(arguments=(node.arguments[0], tree.Name(letters[0], node.span)))
        if node.name not in ("sum", "prod"):
            raise InputError(f"say which index {node.name} runs over, as in {node.name}(y[i, j], i)")
        return aggregate(node._replace(arguments=(inner,)), lowering)
    if letters:
        return _along(node, letters[0], lowering)
    body = lowering.in_sum({}).operand(node.arguments[0])
    if slices := {part for part in subexpressions(body) if isinstance(part, Slice)}:
        return _over_slice(node.name, body, slices, lowering)
    members = sorted(loose_elements(body), key=by_name)
    if grids := [member for member in members if len(lowering.scope.axes.get(member.name, ())) > 1]:
        return _over_all(node.name, body, grids[0], members, lowering)
    sizes = set(map(lowering.size_of, members))
    if has_arrays(body) or contains(body, Vector):
        from symbayes.algebra.matrices.functions import of_entries

        if not sizes and (found := of_entries(node.name, body)) is not None:
            return found
    if len(sizes) > 1:
        raise InputError(f"{node.name}(...) runs over a sample, but here it has samples of different sizes")
    if not sizes:
        query = OF_DISTRIBUTIONS.get(node.name)
        advice = "declare one like `x[i] ~ ... for i in 1..n`" + (
            f", or ask about a distribution with {query}[...]" if query else ""
        )
        raise InputError(f"{node.name}(...) runs over a sample, but here it has no sample; {advice}")
    return _statistic(node.name, body, sizes.pop())


def _statistic(name: str, body: Expr, plate: Expr) -> Expr:
    if (has_arrays(body) or contains(body, Vector)) and plain(body).is_Matrix:
        from symbayes.algebra.matrices.functions import aggregate_of_arrays

        return aggregate_of_arrays(name, body, plate)
    result = AGGREGATES[name].over(body, plate)
    return Root(result) if name == "sd" else result


def _among(name: str, body: Expr, plate: Expr, first: Expr, last: Expr) -> Expr:
    """A statistic of the positions from `first` to `last`. The plate stays whole, and indicators pick them."""
    position, (start, end) = index_of(plate), ends_of(plate)
    picked = ([Indicator(AtLeast(position, first))] if first != start else []) + (
        [Indicator(AtMost(position, last))] if last != end else []
    )
    if not picked:
        return _statistic(name, body, plate)
    if name == "prod":
        return _statistic(name, Raised(body, Mul(*picked)), plate)
    if name not in ("sum", "mean"):
        raise InputError(f"{name} is of a whole sample; of a part, there are sum, mean and prod")
    whole = _statistic("sum", Factors(body, *picked), plate)
    return whole if name == "sum" else Fraction(whole, last - first + 1)


def _over_slice(name: str, body: Expr, slices: set[Slice], lowering: ScopeLowering) -> Expr:
    if len({part.args[1:] for part in slices}) > 1 or loose_elements(body):
        raise InputError(f"the parts of samples in one {name} must have the same ends")
    part = min(slices, key=str)
    position = index(lowering.scope.letter_of(part.variable.name))
    body = rewritten(body, {each: each.variable.at(position) for each in slices})
    return _among(name, body, plate_of(position, S.One, lowering.size_of(part.variable)), *part.args[1:])


def _over_all(name: str, body: Expr, grid: Element, members: list[Element], lowering: ScopeLowering) -> Expr:
    """With a sample of several indices. Each sample in the body takes the letters that it was declared with."""
    axes = lowering.scope.axes
    letters = {member: [axis.letter for axis in axes.get(member.name, ())] for member in members}
    if any(not own or not {*own} <= {*letters[grid]} for own in letters.values()):
        raise InputError(f"these samples have different indices, so write them out, as in {name}(y[i, j], i)")
    body = rewritten(body, {member: member.at(*map(index, own)) for member, own in letters.items()})
    plates = plates_at(grid.name, list(map(index, letters[grid])), lowering)
    if name not in ("mean", "var", "sd"):
        return reduce(partial(_statistic, name), plates, body)
    count = plain(reduce(samples.Total, plates, S.One))
    mean = Fraction(reduce(partial(_statistic, "sum"), plates, body), count)
    variance = Fraction(reduce(samples.Total, plates, Raised(Terms(body, Negated(mean)), S(2))), count - 1)
    return mean if name == "mean" else variance if name == "var" else Root(variance)


def over_members(node: tree.Call, lowering: ScopeLowering) -> Expr | None:
    """`sum(y[i, j], i)` or `sum(x[i], i, 1, m)`. None if the variable is no index, as in a series."""
    if len(node.arguments) not in (2, 4) or not isinstance(variable := node.arguments[1], tree.Name):
        return None
    if node.name in ("min", "max") and not lowering.is_index_letter(variable):
        return None
    return _along(node, variable.name, lowering) if any(_uses(node.arguments[0], variable.name, lowering)) else None


class _Use(NamedTuple):
    """An index that has the letter in it. `offset` is its distance from the letter, if it is no more than that."""

    node: Node
    axis: int
    offset: int | None


class _Range(NamedTuple):
    """What one use allows its letter. `earliest` is the first position at which the member exists."""

    first: Expr
    earliest: Expr
    last: Expr
    is_sample: bool


def _uses(body: Node, letter: str, lowering: ScopeLowering) -> Iterator[_Use]:
    for node in tree.walk(body):
        for axis, at in enumerate(places_of(node, lowering.is_call)):
            if (shifted := shifted_letter(at)) and shifted[0] == letter:
                yield _Use(node, axis, shifted[1])
            elif letter in names_in(at) and not any(getattr(inner, "square", False) for inner in tree.walk(at)):
                yield _Use(node, axis, None)


def _along(node: tree.Call, letter: str, lowering: ScopeLowering) -> Expr:
    """As one statistic of a plate where it can be, and else term by term."""
    body, position = node.arguments[0], index(letter)
    inner, uses = lowering.in_sum({letter: position}), list(_uses(body, letter, lowering))
    ends = [plain(lowering.scalar(end)) for end in node.arguments[2:]]
    ranges = [_range_of(use, use.offset, inner) for use in uses if use.offset is not None]
    ranges = [each for each in ranges if each.is_sample] or ranges
    if len({each.last for each in ranges}) != 1:
        if ranges and not ends:
            raise InputError(f"{node.name}(...) runs over a sample, but here it has samples of different sizes")
        return _written_out(node, letter, ends, lowering)
    size, is_sample = ranges[0].last, ranges[0].is_sample
    first = max(min(each.first for each in ranges), *(each.earliest for each in ranges))
    last = size - max(0, *(use.offset or 0 for use in uses))
    lower, upper = ends or (first, last)
    is_whole = (lower, upper) == (first, last)
    if is_whole and not is_sample and not upper.is_Integer and (entries := _of_one_vector(body, letter, uses)):
        return aggregate(node._replace(arguments=(entries,)), lowering)
    has_moments = any(map(lowering.scope.factors_behind, tree.walk(body)))  # which may have a further index
    if is_whole and first == 1 and not has_moments and runs_along_each([body], letter, lowering.scope.axes):
        return _statistic(node.name, lowering.in_sum({letter: EACH}).operand(body), upper)
    if not (is_whole and is_sample) and all(lowering.value(end).is_Integer for end in (lower, upper)):
        return _written_out(node, letter, [lower, upper], lowering)
    plate = plate_of(position, min(first, lower) if lower.is_Integer else first, size)
    return _among(node.name, reindexed(inner.operand(body), {EACH: position}), plate, lower, upper)


def _written_out(node: tree.Call, letter: str, ends: list[Expr], lowering: ScopeLowering) -> Expr:
    ends = list(map(lowering.value, ends))
    if not ends or not all(end.is_Integer for end in ends):
        cause = "does not run over just one whole sample"
        raise InputError(f"this {node.name} {cause}, so its ends need given values; {node.name}(x) is of the whole")
    if ends[1] - ends[0] >= MAX_TERMS:
        raise LimitExceeded(f"written out, this {node.name} is past the limit of {MAX_TERMS} terms")
    terms = [lowering.binding({letter: Integer(k)}).operand(node.arguments[0]) for k in range(ends[0], ends[1] + 1)]
    if node.name in ("sum", "prod"):
        return (Terms if node.name == "sum" else Factors).of(terms)
    if not terms:
        raise InputError(f"this {node.name} is of no members")
    value = combined_terms(AGGREGATES[node.name](S.One, S.One), [(plain(term), 1) for term in terms], len(terms))
    return Root(value) if node.name == "sd" else value


def _range_of(use: _Use, offset: int, lowering: ScopeLowering) -> _Range:
    node, scope = use.node, lowering.scope
    if isinstance(node, tree.Index):
        base = plain(lowering.lower(node.base))
    else:
        assert isinstance(node, tree.Call)
        base = plain(lowering.lower(tree.Name(node.name, node.span)))
        if isinstance(base, Element) or not base.is_Matrix and loose_elements(base):
            name = (base if isinstance(base, Element) else min(loose_elements(base), key=by_name)).name
            places = [plain(lowering.in_sum(_outer_letters(at, lowering)).scalar(at)) for at in node.arguments]
            if len(places) != len(scope.axes.get(name, "i")):
                lowering.lower(node)  # raises
            first, last = ends_of(plates_in_order(name, places, lowering)[use.axis])
            has_earlier = first > 1 or scope.is_chain(name)
            return _Range(first, (first - 1 if has_earlier else first) - offset, last, True)
    if not base.is_Matrix:
        raise InputError("only a sample or a vector can be indexed, and {} is neither", base)
    return _Range(S.One, S.One - offset, S(base.shape[min(use.axis, 1)]), False)


def _outer_letters(node: Node, lowering: ScopeLowering) -> dict[str, Expr]:
    """Letters that an inner sum will bind, or that are free, are plain symbols here."""
    names = (part for part in tree.walk(node) if isinstance(part, tree.Name) and part.name not in lowering.local)
    return {name.name: symbol(name.name) for name in names if lowering.is_index_letter(name)}


def _of_one_vector(body: Node, letter: str, uses: Sequence[_Use]) -> Node | None:
    """The body with `w` in the place of `w[k]`, if that is the letter's only use."""
    entry = uses[0].node
    if not (is_indexed(entry) and list(names_in(body)).count(letter) == 1):
        return None
    vector = tree.Name(entry.name, entry.span)
    return tree.rewritten(body, lambda part: vector if part == entry else None)


def _letters(node: Node, lowering: ScopeLowering) -> Iterator[str]:
    """The letters of the general members that no sum runs over yet."""
    if isinstance(node, tree.Call) and node.name in AGGREGATES and len(node.arguments) == 1:
        return
    bound = {*names_in(*node.arguments[1:2])} if isinstance(node, tree.Call) and node.name in AGGREGATES else set()
    if isinstance(node, tree.Call) and node.square and node.name in lowering.scope.axes:
        shifts = filter(None, map(shifted_letter, node.arguments))
        letters = (tree.Name(letter, node.span) for letter, _ in shifts if letter not in lowering.local)
        yield from (letter.name for letter in letters if lowering.is_index_letter(letter))
    for child in tree.children(node):
        yield from (letter for letter in _letters(child, lowering) if letter not in bound)
