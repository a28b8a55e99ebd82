"""Members of samples and vectors: `x[1]`, `x[i]`, and sums and products over them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, Integer, Mul, S, Tuple

from symbayes.algebra import samples
from symbayes.algebra.conditions import AtLeast, AtMost, Indicator, InRange
from symbayes.algebra.nodes import (
    EACH,
    At,
    Element,
    Index,
    by_name,
    contains,
    element,
    has_arrays,
    index,
    subexpressions,
    symbol,
    symbols_of,
)
from symbayes.algebra.queries import Ends, Quoted, Slice
from symbayes.algebra.samples import combined_terms, ends_of, index_of, loose_elements, plate_of, reindexed
from symbayes.algebra.written import Factors, Fraction, Negated, Raised, Root, Terms, Vector, plain, rewritten
from symbayes.errors import InputError, LimitExceeded
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.reading.axes import runs_along_each
from symbayes.problem.reading.lines import is_indexed, names_in, shifted_letter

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


def indexed(node: tree.Index, lowering: ScopeLowering) -> Expr:
    apart = f"{getattr(node.base, 'name', '')}[{getattr(node.indices[0], 'text', '')}]"
    if apart in lowering.scope.declarations:
        lowering.used.add(apart)
        return lowering.variable(apart)
    written = lowering.lower(node.base)
    base, index = plain(written), node.indices[0]
    if isinstance(base, Element) and (isinstance(node.base, tree.Name) or not base.is_Matrix):
        return _member(base, node, lowering)
    if base.is_Matrix:
        from symbayes.algebra.matrices import functions

        return functions.indexed(written, [plain(lowering.scalar(place)) for place in node.indices])
    if (general := loose_elements(base)) and len(node.indices) == 1 and isinstance(node.base, tree.Name):
        return reindexed(written, {EACH: _member(min(general, key=by_name), node, lowering).indices[0]})
    if not isinstance(base, Ends | Tuple) or len(node.indices) > 1:
        query = "; the queries are E[...], Var[...] and SD[...]" if lowering.asking else ""
        raise InputError(f"only a sample or a vector can be indexed, and {{}} is neither{query}", written)
    position = lowering.value(lowering.scalar(index))
    _refuse_outside(position, S.One, Integer(len(base.args)), index)
    if not position.is_Integer:
        raise InputError("which end this is depends on {}, which needs a given value", position, span=index.span)
    return base.args[position - 1]


def _member(sample: Element, node: tree.Index, lowering: ScopeLowering) -> Expr:
    scope, name = lowering.scope, sample.name
    count = len(scope.axes.get(name, "i"))
    if len(node.indices) != count:
        entry = "; for an entry of one member write x[1][2]" * (len(node.indices) > count)
        raise InputError(
            f"{name} takes {('one index', 'two indices', 'three indices')[count - 1]}{entry}", span=node.span
        )
    if ends := slice_ends(node.indices[0]):
        if count > 1:
            raise InputError("only a sample with one index can be sliced", span=node.span)
        first, last = (plain(lowering.scalar(end)) for end in ends)
        _refuse_outside(lowering.value(last), S.Zero, lowering.value(lowering.size_of(sample)), node)
        _refuse_outside(lowering.value(first), S.Zero, S.Infinity, node)
        return Slice(Quoted(sample), first, last)
    is_over_all = lowering.is_in_sum and not any(isinstance(place, Index) for place in lowering.local.values())
    is_general = count == 1 and (is_over_all or lowering.asking is None) and lowering.is_index_letter(node.indices[0])
    if is_general and node.indices[0].name not in lowering.local:  # type: ignore[attr-defined]
        return sample
    member = sample.at(*(plain(lowering.scalar(place)) for place in node.indices))
    if isinstance(member, At) and lowering.asking and not scope.is_chain(name) and symbols_of(Tuple(*member.indices)):
        known = sample.at(*map(lowering.value, member.indices))
        member = known if known.is_numbered and not any(map(scope.is_random, names_in(*node.indices))) else member
    is_before = scope.is_chain(name)
    for place, plate, at in zip(member.indices, _in_order(name, member.indices, lowering), node.indices, strict=True):
        _refuse_outside(lowering.value(place), S.Zero if is_before else S.One, lowering.value(ends_of(plate)[1]), at)
    return member


def _refuse_outside(position: Expr, first: Expr, last: Expr, node: Node) -> None:
    if position.is_Number and not (position.is_Integer and position >= first):
        raise InputError("an index is a whole number from 1, or the letter of `for i in 1..n`", span=node.span)
    if position.is_Integer and last.is_Integer and position > last:
        raise InputError(f"index out of range: there is no member {position}, but only {last}", span=node.span)


def slice_ends(node: Node) -> tuple[Node, Node] | None:
    return (node.left, node.right) if isinstance(node, tree.Binary) and node.operator == ".." else None


def plates_at(name: str, indices: Sequence[Expr], lowering: ScopeLowering) -> tuple[Expr, ...]:
    """The plates of a sample, with these as its indices; one whose end depends on another comes first."""
    plates = _in_order(name, indices, lowering)
    return tuple(sorted(plates, key=lambda plate: symbols_of(plate).isdisjoint(indices)))


def _in_order(name: str, indices: Sequence[Expr], lowering: ScopeLowering) -> list[Expr]:
    if not (axes := lowering.scope.axes.get(name)):
        return [plate_of(_running(indices[0]), S.One, lowering.size_of(element(name)))]
    at = {axis.letter: place for axis, place in zip(axes, indices, strict=True)}
    lasts = (plain(lowering.reading(axis.statement).binding(at).scalar(axis.last)) for axis in axes)
    return [
        plate_of(_running(place), S(axis.first), last) for axis, place, last in zip(axes, indices, lasts, strict=True)
    ]


def _running(place: Expr) -> Index:
    return place if isinstance(place, Index) else index("position")


def ranges_of(member: At, lowering: ScopeLowering) -> list[Expr]:
    """That each index of a member lies in its declared range."""
    plates = _in_order(member.owner, member.indices, lowering)
    return [InRange(place, *ends_of(plate)) for place, plate in zip(member.indices, plates, strict=True)]


def aggregate(node: tree.Call, lowering: ScopeLowering) -> Expr:
    """`sum(x)`, `mean(log(x))` and the like: over all the members."""
    letters = list(dict.fromkeys(_letters(node.arguments[0], lowering)))
    if len(letters) > 1:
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
        advice = (
            "declare one like `x[i] ~ ... for i in 1..n`"
            + f", or ask about a distribution with {query}[...]" * bool(query)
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
    picked = [Indicator(AtLeast(position, first))] * (first != start) + [Indicator(AtMost(position, last))] * (
        last != end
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
    position = index(lowering.scope.indices.get(part.variable.name, "i"))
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
    return _along(node, variable.name, lowering) if _uses(node.arguments[0], variable.name, lowering) else None


def _uses(body: Node, letter: str, lowering: ScopeLowering) -> list[tuple[Node, int, int | None]]:
    """Each indexing that has the letter in an index: the node, which index that is, and the offset if it is one."""
    found = []
    for node in tree.walk(body):
        is_member = isinstance(node, tree.Call) and node.square and not lowering.is_call(node)
        for place, at in enumerate(node.arguments if is_member else getattr(node, "indices", ())):  # type: ignore[attr-defined]
            if (shifted := shifted_letter(at)) and shifted[0] == letter:
                found.append((node, place, shifted[1]))
            elif letter in names_in(at) and not any(getattr(inner, "square", False) for inner in tree.walk(at)):
                found.append((node, place, None))
    return found


def _along(node: tree.Call, letter: str, lowering: ScopeLowering) -> Expr:
    body, position = node.arguments[0], index(letter)
    inner, uses = lowering.in_sum({letter: position}), _uses(node.arguments[0], letter, lowering)
    ends = [plain(lowering.scalar(end)) for end in node.arguments[2:]]
    axes = [_use_of(*use, inner) for use in uses if use[2] is not None]
    whole = [axis for axis in axes if axis.is_sample] or axes
    if len({axis.last for axis in whole}) > 1 and not ends:
        raise InputError(f"{node.name}(...) runs over a sample, but here it has samples of different sizes")
    if whole:
        first = max(min(axis.first for axis in whole), *(axis.earliest for axis in whole))
        last = whole[0].last - max(0, *(offset or 0 for *_, offset in uses))
        lower, upper = ends or (first, last)
        is_whole = (lower, upper) == (first, last) and len({axis.last for axis in whole}) == 1
        if is_whole and not whole[0].is_sample and _is_of_one_vector(body, letter, uses) and not upper.is_Integer:
            vector = tree.Name(uses[0][0].name, uses[0][0].span)  # type: ignore[attr-defined]
            entries = tree.rewritten(body, lambda part: vector if part == uses[0][0] else None)
            return aggregate(node._replace(arguments=(entries,)), lowering)
        if is_whole and first == 1 and runs_along_each([body], letter, lowering.scope.axes):
            return _statistic(node.name, lowering.in_sum({letter: EACH}).operand(body), upper)
        is_listed = all(lowering.value(end).is_Integer for end in (lower, upper))
        if is_whole and whole[0].is_sample or not is_listed and len({axis.last for axis in whole}) == 1:
            term = reindexed(inner.operand(body), {EACH: position})
            start = min(first, lower) if lower.is_Integer else first
            return _among(node.name, term, plate_of(position, S(start), whole[0].last), lower, upper)
        ends = [lower, upper]
    return _written_out(node, letter, [lowering.value(end) for end in ends], lowering)


def _written_out(node: tree.Call, letter: str, ends: list[Expr], lowering: ScopeLowering) -> Expr:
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


class _Use(NamedTuple):
    """The range that one use of an index has. `earliest` is the first position at which its member exists."""

    first: Expr
    earliest: Expr
    last: Expr
    is_sample: bool


def _use_of(node: Node, place: int, offset: int, lowering: ScopeLowering) -> _Use:
    name = getattr(node, "name", "")
    base = plain(lowering.lower(tree.Name(name, node.span) if name else node.base))  # type: ignore[attr-defined]
    if name and (isinstance(base, Element) or not base.is_Matrix and loose_elements(base)):
        sample = base if isinstance(base, Element) else min(loose_elements(base), key=by_name)
        indices = [plain(lowering.in_sum(_outer_letters(at, lowering)).scalar(at)) for at in node.arguments]  # type: ignore[attr-defined]
        if len(indices) != len(lowering.scope.axes.get(sample.name, "i")):
            lowering.lower(node)  # raises
        first, last = ends_of(_in_order(sample.name, indices, lowering)[place])
        has_earlier = first > 1 or lowering.scope.is_chain(sample.name)
        return _Use(first, first - int(bool(has_earlier)) - offset, last, True)
    if not base.is_Matrix:
        raise InputError("only a sample or a vector can be indexed, and {} is neither", base)
    return _Use(S.One, S.One - offset, S(base.shape[min(place, 1)]), False)


def _outer_letters(node: Node, lowering: ScopeLowering) -> dict[str, Expr]:
    """Letters that an inner sum will bind, or that are free, are plain symbols here."""
    return {
        name.name: symbol(name.name)
        for name in tree.walk(node)
        if lowering.is_index_letter(name) and name.name not in lowering.local
    }  # type: ignore[attr-defined]


def _is_of_one_vector(body: Node, letter: str, uses: Sequence[tuple[Node, int, int | None]]) -> bool:
    return len(uses) == 1 and is_indexed(uses[0][0]) and list(names_in(body)).count(letter) == 1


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
