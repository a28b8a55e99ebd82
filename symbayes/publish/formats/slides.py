"""Shares content out among slides."""

from collections.abc import Iterator
from itertools import groupby

from symbayes.publish.formats.layout import height
from symbayes.sources.content import Content, Node

_SLIDE_LINES = 18
_LINES_IN_A_BEAMER_FRAME = 400  # TeX cannot measure a box of much more than 1300


def frames(content: Content) -> list[Content]:
    """Laid-out content in slides, by estimated heights. In a browser, a slide that turns out too full grows."""
    pieces = (
        piece
        for passage in _passages(content)
        for piece in ([passage] if _height(passage) <= _SLIDE_LINES else _pieces(passage))
    )
    return _packed(pieces, _SLIDE_LINES)


def beamer_frames(content: Content) -> list[Content]:
    """Beamer knows true heights and splits a frame by itself. A `pause` after each result says where best to."""
    pieces: list[list[Node]] = []
    is_after_result = False
    for passage in _passages(content):
        pieces.append([Node("pause", 0), *passage] if is_after_result else passage)
        is_after_result = len(passage) > 1 or passage[0].kind == "figure"
    return _packed(iter(pieces), _LINES_IN_A_BEAMER_FRAME)


def _packed(pieces: Iterator[list[Node]], lines: float) -> list[Content]:
    slides: list[list[Node]] = []
    room = 0.0
    for piece in pieces:
        if not slides or _height(piece) > room:
            slides.append([])
            room = lines
        slides[-1] += piece
        room -= _height(piece)
    return list(map(tuple, slides))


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
        if before and before.kind == "paragraph" and (before.text or node.kind in ("working", "table")):
            pieces[-1].append(node)
        else:
            pieces.append([node])
    return pieces


def _height(nodes: list[Node]) -> float:
    return sum(map(height, nodes))
