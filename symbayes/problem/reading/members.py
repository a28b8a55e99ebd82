"""Members of samples and vectors: `x[1]`, `x[i]`, and sums and products over them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sympy import Expr, Integer, S, Tuple

from symbayes.algebra import samples
from symbayes.algebra.nodes import Element, by_name, contains, has_arrays
from symbayes.algebra.queries import Ends
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import Factors, Root, Terms, Vector, plain
from symbayes.errors import InputError, LimitExceeded
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.reading.lines import is_indexed, letter_of, names_in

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
    written, index = lowering.lower(node.base), node.indices[0]
    base = plain(written)
    if isinstance(base, Element) and len(node.indices) == 1 and lowering.is_index_letter(index):
        return base
    if base.is_Matrix and not (isinstance(node.base, tree.Name) and isinstance(base, Element)):
        from symbayes.algebra.matrices import functions

        return functions.indexed(written, [plain(lowering.scalar(place)) for place in node.indices])
    if len(node.indices) > 1:
        raise InputError("a sample takes one index; for an entry of one member write x[1][2]")
    if not isinstance(base, Element | Ends | Tuple):
        query = "; the queries are E[...], Var[...] and SD[...]" if lowering.asking else ""
        raise InputError(f"only a sample or a vector can be indexed, and {{}} is neither{query}", written)
    position = lowering.value(lowering.scalar(index))
    if not position.is_Number:
        raise InputError("which member this is depends on {}, which needs a given value", position, span=index.span)
    if not position.is_Integer or position < 1:
        raise InputError("an index is a whole number from 1, or the letter of `for i in 1..n`", span=index.span)
    size = lowering.value(lowering.size_of(base)) if isinstance(base, Element) else Integer(len(base.args))
    if size.is_Integer and position > size:
        raise InputError(f"index out of range: there is no member {position}, but only {size}", span=index.span)
    return base.at(int(position)) if isinstance(base, Element) else base.args[position - 1]


def aggregate(node: tree.Call, lowering: ScopeLowering) -> Expr:
    """`sum(x)`, `mean(log(x))` and the like."""
    if len(set(_letters(node.arguments[0], lowering))) > 1:
        raise InputError("a double sum over two indices needs the sample's values; or write it as sum(x) sum(y)")
    body = lowering.operand(node.arguments[0])
    sizes = {lowering.size_of(member) for member in sorted(loose_elements(body), key=by_name)}
    if has_arrays(body) or contains(body, Vector):
        from symbayes.algebra.matrices.functions import aggregate_of_arrays

        if (found := aggregate_of_arrays(node.name, body, sizes)) is not None:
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
    result = AGGREGATES[node.name](body, sizes.pop())
    return Root(result) if node.name == "sd" else result


def over_members(node: tree.Call, lowering: ScopeLowering) -> Expr | None:
    """`sum(x[i], i, 1, m)`. None if the variable is no index, as in a series."""
    if len(node.arguments) not in (2, 4) or not isinstance(variable := node.arguments[1], tree.Name):
        return None
    body, letter = node.arguments[0], variable.name
    members = [
        inner
        for inner in tree.walk(body)
        if isinstance(inner, tree.Call) and inner.square and not lowering.is_call(inner)
        if letter in names_in(*inner.arguments)
    ]
    if not members:
        return None
    bases = [plain(lowering.lower(tree.Name(member.name, member.span))) for member in members]
    lengths = {_length(base, lowering) for base in bases}
    lower, upper = [plain(lowering.scalar(end)) for end in node.arguments[2:]] or [S.One, _length(bases[0], lowering)]
    is_only_index = all(map(is_indexed, members)) and list(names_in(body)).count(letter) == len(members)
    is_whole = lower == 1 and lengths == {upper}
    if is_whole and is_only_index and len(bases) == 1 and not isinstance(bases[0], Element) and not upper.is_Integer:
        whole = tree.Name(members[0].name, members[0].span)
        entries = tree.rewritten(body, lambda inner: whole if inner == members[0] else None)
        return aggregate(node._replace(arguments=(entries,)), lowering)
    is_whole = is_whole and all(isinstance(base, Element) for base in bases)
    inner = lowering.with_index(letter)
    if is_only_index and is_whole and {*_letters(body, inner)} == {letter} and not _is_nested(body, letter):
        return aggregate(node._replace(arguments=(body,)), inner)
    lower, upper = lowering.value(lower), lowering.value(upper)
    if not (lower.is_Integer and upper.is_Integer):
        cause = "does not run over just one whole sample"
        if is_whole:
            cause = "has two indices at once" if is_only_index else "uses the position of a member"
        raise InputError(f"this {node.name} {cause}, so its ends need given values; {node.name}(x) is of the whole")
    if upper - lower >= MAX_TERMS:
        raise LimitExceeded(f"written out, this {node.name} is past the limit of {MAX_TERMS} terms")
    terms = [lowering.binding({letter: Integer(k)}).operand(body) for k in range(lower, upper + 1)]
    if len(terms) > 1:
        return (Terms if node.name == "sum" else Factors)(*terms)
    return terms[0] if terms else S.Zero if node.name == "sum" else S.One


def _length(base: Expr, lowering: ScopeLowering) -> Expr:
    if isinstance(base, Element):
        return lowering.size_of(base)
    if not base.is_Matrix:
        raise InputError("only a sample or a vector can be indexed, and {} is neither", base)
    return S(base.shape[0])


def _letters(node: Node, lowering: ScopeLowering) -> Iterator[str]:
    """The letters of the general members that no inner sum runs over."""
    if is_indexed(node) and not lowering.is_call(node) and lowering.is_index_letter(node.arguments[0]):
        yield letter_of(node)
    elif not (
        isinstance(node, tree.Call)
        and node.name in AGGREGATES
        and (len(node.arguments) == 1 or node.name in ("sum", "prod"))
    ):
        for child in tree.children(node):
            yield from _letters(child, lowering)


def _is_nested(body: Node, letter: str) -> bool:
    """Whether an inner sum holds the outer one's index."""
    sums = (node for node in tree.walk(body) if isinstance(node, tree.Call) and node.name in ("sum", "prod"))
    return any(letter in names_in(node) for node in sums)
