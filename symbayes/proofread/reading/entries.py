"""Reads all the chains of a chapter, each side by itself."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from symbayes.errors import InputError, as_error
from symbayes.notation import tree
from symbayes.notation.latex import laid_out, sequences
from symbayes.notation.latex.layout import Box
from symbayes.notation.tree import Node
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.chains import Chain, Side, chains_of
from symbayes.proofread.reading.loose import LooseReader, read_side
from symbayes.proofread.reading.usage import Usage, bare_letters, usage_in
from symbayes.sources.chapters import Passage

_WORD = re.compile(r"(?<![\\A-Za-z])(?:[A-Z]{3,}|KL|BF|SS|[A-Za-z][a-z]{3,})(?![A-Za-z])")
_IS_DISTRIBUTED = re.compile(
    r"(?!.*(?:posterior|conditional|given|approx|asympt|not |then))(?:be|is|are|follows?|has|have)\b[-A-Za-z .()]{0,60}"
)
_SUPPOSES = re.compile(
    r"(?i)\b(if|iff|when(ever)?|unless|at|(such|requir\w+|ask) that|solv\w+|satisf\w+|condition|equating)\W*$"
)
MAX_SIDE = 10_000


class Entry(NamedTuple):
    """A chain, with each side as a tree or else the reason that it has none. `position` counts the chains."""

    position: int
    passage: Passage
    chain: Chain
    sides: list[Node | str]

    @property
    def is_supposed(self) -> bool:
        """Whether the prose brings it in as a condition, or as an equation to solve."""
        return len(self.sides) == 2 and bool(_SUPPOSES.search(self.passage.prose))

    @property
    def read_sides(self) -> list[Node]:
        return [side for side in self.sides if not isinstance(side, str)]

    @property
    def head(self) -> Node | None:
        return None if isinstance(self.sides[0], str) else marks.likeliest(self.sides[0])


def entries_of(passages: Sequence[Passage]) -> tuple[list[Entry], Usage]:
    chains = list(_chains(passages))
    offsets = count(0, MAX_SIDE)  # so that no two sides share a position
    layouts = [[_layout(side.text, next(offsets)) for side in chain.sides] for _, chain in chains]
    usage = usage_in([layout for row in layouts for layout in row if isinstance(layout, Box)])
    entries, variable = [], None
    for position, ((passage, chain), row) in enumerate(zip(chains, layouts, strict=True)):
        reader = LooseReader(usage, bare_letters(box for box in row if isinstance(box, Box)), variable)
        laws = ["~" in chain.relations[:k] for k in range(len(row))]
        sides = [_side(layout, reader, is_law) for layout, is_law in zip(row, laws, strict=True)]
        chain = _with_kernels(chain, sides)
        entries.append(Entry(position, passage, chain, _with_points(_with_beta_functions(sides), chain)))
        variable = reader.variable
    return entries, usage


def mentioned_in(passage: Passage, usage: Usage) -> list[str]:
    """The letters of a formula that has no relation."""
    try:
        sides = [side for chain in chains_of(passage._replace(text=f"{passage.text} = 0")) for side in chain.sides]
    except InputError:
        return []
    texts = {part for side in sides for part in (side.text, *side.text.split(","))}
    read = (_side(_layout(text, 0), LooseReader(usage, frozenset()), is_law=False) for text in texts)
    return marks.letters_in(*(node for node in read if not isinstance(node, str)))


def _chains(passages: Sequence[Passage]) -> Iterator[tuple[Passage, Chain]]:
    """A display that opens with a relation goes on from the one before. Omitted steps are stepped over."""
    last: Chain | None = None
    for passage, before in zip(passages, [None, *passages], strict=False):
        if before and not (passage.is_display or before.is_display) and _IS_DISTRIBUTED.fullmatch(passage.prose):
            passage = _with_subject(passage, before)
        try:
            found = chains_of(passage)
        except InputError:
            found = [Chain([Side(passage.text, passage.line)] * 2, ["="], ["="], False)] if "=" in passage.text else []
        for chain in found:
            if not chain.sides[0].text and last and passage.is_display and len(passage.prose) < 40:
                chain.sides[0] = last.sides[-1]
            for k in reversed(range(1, len(chain.sides) - 1)):
                if chain.sides[k].text == "\\ldots" and chain.relations[k - 1] in ("=", chain.relations[k]):
                    del chain.sides[k], chain.relations[k - 1], chain.signs[k - 1]
            if chain.sides[0].text or len(chain.sides) > 2:
                yield passage, chain
        last = found[-1] if found and passage.is_display else None


def _with_subject(law: Passage, subject: Passage) -> Passage:
    """ "Let `$X_i$` be iid `$N(0, 1)$`" as one formula, if the second is a family."""
    joined = law._replace(
        text=f"{' '.join(subject.text.split())} \\sim {law.text}", macros={**subject.macros, **law.macros}
    )
    with suppress(InputError, ValueError):
        (chain,) = chains_of(joined)
        side = _side(_layout(chain.sides[-1].text, 0), LooseReader(usage_in([]), frozenset()), is_law=True)
        if chain.relations == ["~"] and not isinstance(side, str) and marks.is_kind(marks.likeliest(side), marks.LAW):
            return joined
    return law


def _layout(text: str, offset: int) -> Box | str:
    if len(text) > MAX_SIDE:
        return f"it is longer than the limit of {MAX_SIDE} characters"
    try:
        return laid_out(text, offset, set(_WORD.findall(text)), {}).parts[0]
    except Exception as error:
        return as_error(error).message


def _side(layout: Box | str, reader: LooseReader, is_law: bool) -> Node | str:
    if isinstance(layout, str):
        return layout
    try:
        node = read_side(layout, reader, is_law)
    except Exception as error:
        return as_error(error).message
    return "it is left out" if sequences.is_dots(node) else node


def _with_kernels(chain: Chain, sides: list[Node | str]) -> Chain:
    """After a density, `~` before a family says whose kernel it is."""
    head, *others = (side if isinstance(side, str) else marks.likeliest(side) for side in sides)
    if isinstance(head, str) or not marks.is_density(head):
        return chain
    are_laws = (not isinstance(side, str) and marks.is_kind(side, marks.LAW) for side in others)
    pairs = zip(chain.relations, are_laws, strict=True)
    return chain._replace(relations=["∝" if sign == "~" and is_law else sign for sign, is_law in pairs])


def _with_beta_functions(sides: list[Node | str]) -> list[Node | str]:
    """In a chain that divides by `Beta(a, b)`, that is the function, unless it is a whole side."""

    def as_function(node: Node) -> Node | None:
        is_beta = marks.is_kind(node, marks.LAW) and node.name[1:] == "Beta" and not node.arguments
        return marks.call("B", *marks.children(node)) if is_beta else None

    parts = (part for side in sides if not isinstance(side, str) for part in marks.parts(side))
    products = (zip(part.operators, part.factors[1:], strict=True) for part in parts if isinstance(part, tree.Product))
    divisors = (part for pairs in products for sign, factor in pairs if sign == "/" for part in marks.parts(factor))
    if not any(map(as_function, divisors)):
        return sides
    return [
        side if isinstance(side, str) or as_function(marks.likeliest(side)) else tree.rewritten(side, as_function)
        for side in sides
    ]


def _with_points(sides: list[Node | str], chain: Chain) -> list[Node | str]:
    """In `p(x) = N(0, 1)` the family's density is at `x`."""
    head = sides[0] if isinstance(sides[0], str) else marks.likeliest(sides[0])
    if isinstance(head, str) or not marks.is_density(head) or len(head.arguments) != 1 or "~" in chain.relations:
        return sides
    point = head.arguments

    def at_point(node: Node) -> Node | None:
        return node._replace(arguments=point) if marks.is_kind(node, marks.LAW) and not node.arguments else None

    return [side if isinstance(side, str) else tree.rewritten(side, at_point) for side in sides]
