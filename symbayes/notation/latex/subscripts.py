"""Subscripts that are indices: `y_{ij}`, `\\mu_{z_i}`, `y_{1:t}`, `z_{-i}` and `\\bar{y}_{\\cdot j}`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.notation.latex import build
from symbayes.notation.latex.layout import Box
from symbayes.notation.tree import Node

if TYPE_CHECKING:
    from symbayes.notation.latex.meaning import Reader

DOT = "·"


def apart(places: Sequence[Box]) -> list[Box]:
    """With the letters of `ij`, which need no comma, each by itself."""
    found: list[Box] = []
    for place in places:
        is_run = place.kind == "run" and all(piece.kind == "piece" for piece in place.parts)
        found += [place._replace(parts=(piece,), span=piece.span) for piece in place.parts] if is_run else [place]
    return found


def running_places(reader: Reader, places: Sequence[Box]) -> list[Box] | None:
    """The indices of a name that the model does not have yet, if each holds the letter of a range or a sum."""
    parts = apart(places)
    return parts if all(reader.indices & set(part.letters()) for part in parts) else None


def indices(reader: Reader, name: str, places: Sequence[Box]) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    """Those of a member of a sample, and then those of an entry of that member."""
    vocabulary, first = reader.vocabulary, places[0]
    count = len(vocabulary.axes.get(name, "i"))
    if first.kind == "range":
        return (tree.Binary("..", reader.read(first.parts[0]), reader.read(first.parts[2]), first.span),), ()
    if first.kind == "signed" and first.parts[0].text == "-":
        (head, *others), _ = indices(reader, name, [first.parts[1], *places[1:]])
        return (tree.Unary("-", head, first.span), *others), ()
    has_entries = name in vocabulary.vectors or name in vocabulary.matrices
    parts = apart(places)
    if len(places) < count or has_entries and not any(part.flat().isdigit() for part in parts):
        places = parts
    if any(place.flat() == DOT for place in parts):
        raise InputError(
            "a dot may mean a sum or a mean: put a bar on it for the mean, or write the sum", span=first.span
        )
    nodes = tuple(map(reader.read, places))
    if len(nodes) == 1 and count == len(first.flat()) > 1 and first.flat().isdigit():
        nodes = tuple(tree.Number(digit, first.span) for digit in first.flat())
    return (nodes[:count], nodes[count:]) if has_entries else (nodes, ())


def mean_over_dots(reader: Reader, name: str, places: Sequence[Box], piece: Box) -> Node:
    """`\\bar{y}_{\\cdot j}`, or `\\bar{y}_j` with the letter that was declared for the index that stays."""
    letters, parts, span = reader.vocabulary.axes[name], apart(places), piece.span
    texts = [part.flat() for part in parts]
    if len(parts) == len(letters):
        kept = {axis: part for axis, part in enumerate(parts) if part.flat() != DOT}
    elif {*texts} <= {*letters} and DOT not in texts:
        kept = {letters.index(text): part for text, part in zip(texts, parts, strict=True)}
    else:
        kept = dict.fromkeys(range(len(letters)), piece)
    if not kept:
        return build.call("mean", span, tree.Name(name, span))
    if len(kept) != len(letters) - 1:
        raise InputError(
            f"cannot tell what this mean runs over: put one dot, as in \\bar{{{name}}}_{{\\cdot j}}", span=span
        )
    own = next(letter for axis, letter in enumerate(letters) if axis not in kept)
    running = tree.Name(f"{own}_prime" if any(own in part.letters() for part in kept.values()) else own, span)
    at = tuple(reader.read(kept[axis]) if axis in kept else running for axis in range(len(letters)))
    return build.call("mean", span, tree.Call(name, at, (), True, span), running)
