"""What stands where a family wants a vector of probabilities."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from symbayes.families import families_named
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.reading.lines import names_in


def probabilities_in(formulas: Iterable[Node]) -> Iterator[Node]:
    for call in (node for top in formulas for node in tree.walk(top) if isinstance(node, tree.Call)):
        families = families_named(call.name) if call.arguments and not call.square else ()
        if any("simplex" in getattr(family, "arrays", {}).values() for family in families):
            yield named[1] if (named := tree.as_named(call.arguments[-1])) else call.arguments[-1]


def remainders(assumed: Iterable[Node], laws: Sequence[Node], taken: Collection[str]) -> dict[str, tuple[str, ...]]:
    """After `assume a + b + c = 1`, the `c` of such a vector is 1 less the others, unless a name is `taken`."""
    found: dict[str, tuple[str, ...]] = {}
    for names in filter(None, map(_adding_up_to_one, assumed)):
        is_free = all(name not in taken and name not in found for name in names)
        is_apart = not any(names[-1] in others for others in found.values())
        if is_free and is_apart and any({*names} <= {*names_in(vector)} for vector in probabilities_in(laws)):
            found[names[-1]] = names[:-1]
    return found


def _adding_up_to_one(node: Node) -> tuple[str, ...]:
    match node:
        case tree.Compare((tree.Sum(terms, signs), tree.Number("1")), ("=",)):
            names = tuple(term.name for term in terms if isinstance(term, tree.Name))
            return names if len({*names}) == len(terms) and "-" not in signs else ()
    return ()
