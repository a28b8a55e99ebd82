"""Shares content out among slides."""

from collections.abc import Iterator
from itertools import groupby

from symbayes.publish.layout import height
from symbayes.sources.content import Content, Node

SLIDE_LINES = 16.5


def frames(content: Content) -> list[Content]:
    """Laid-out content in slides. A derivation starts a new slide unless it fits whole on the last.

    Heights are estimates: a slide that turns out too full is split again by beamer, and grows in a browser.
    """
    slides: list[list[Node]] = [[]]
    for passage in _passages(content):
        for piece in [passage] if _height(passage) <= SLIDE_LINES else _pieces(passage):
            starts_long_passage = piece is not passage and piece[0] is passage[0]
            limit = SLIDE_LINES / 2 + _height(piece) if starts_long_passage else SLIDE_LINES
            if slides[-1] and _height(slides[-1]) + _height(piece) > min(limit, SLIDE_LINES):
                slides.append([])
            slides[-1] += piece
    return [tuple(slide) for slide in slides if slide]


def _passages(content: Content) -> Iterator[list[Node]]:
    """What each statement, or each block of prose, gave."""
    nodes = (child for node in content for child in (node.children if node.kind == "solution" else (node,)))
    for _, passage in groupby(nodes, lambda node: node.line):
        yield list(passage)


def _pieces(passage: list[Node]) -> list[list[Node]]:
    """A heading stays with what follows it, and a display or a table with the words that lead to it."""
    pieces: list[list[Node]] = []
    for node in passage:
        before = pieces[-1][-1] if pieces else None
        if before and before.kind == "paragraph" and (before.text == "lead" or node.kind in ("working", "table")):
            pieces[-1].append(node)
        else:
            pieces.append([node])
    return pieces


def _height(nodes: list[Node]) -> float:
    return sum(map(height, nodes))
