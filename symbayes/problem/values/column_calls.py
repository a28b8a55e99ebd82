"""The arguments of `column(...)`."""

import re
from typing import NamedTuple, TypeGuard

from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.notation.tree import named_arguments

_USAGE = (
    'write column("file.csv", "name"), or column("file.csv", 2) for the second column. '
    'It may end with sheet="name", rows=2..40 and missing="drop"'
)


class Request(NamedTuple):
    path: str
    name: str | int
    sheet: str | None
    rows: tuple[range, ...]
    drops: bool


def is_column(node: object) -> TypeGuard[tree.Call]:
    return isinstance(node, tree.Call) and node.name == "column"


def requested(call: tree.Call) -> Request:
    named = named_arguments(call.arguments)
    parts = [part for part in call.arguments if not tree.as_named(part)]
    if len(parts) + len(named) != len(call.arguments):
        raise InputError(_USAGE, span=call.span)
    missing = named.get("missing")
    if missing is not None and getattr(missing, "value", None) != "drop":
        raise InputError('write missing="drop", or leave it out to have a missing value refused', span=missing.span)
    parts += [part for name, part in named.items() if name not in ("rows", "missing")]
    match parts:
        case [tree.Text(path), tree.Text() | tree.Number() as column, *sheets] if len(sheets) < 2:
            titles = [sheet.value for sheet in sheets if isinstance(sheet, tree.Text)]
            if len(titles) == len(sheets):
                return Request(path, _name(column), next(iter(titles), None), chosen_rows(call), missing is not None)
    raise InputError(_USAGE, span=call.span)


def _name(node: tree.Text | tree.Number) -> str | int:
    if isinstance(node, tree.Text):
        return node.value
    if not re.fullmatch(r"[1-9]\d{0,5}", node.text):
        raise InputError("a column's position is a whole number, and the first is 1", span=node.span)
    return int(node.text)


def chosen_rows(column: tree.Call) -> tuple[range, ...]:
    """Those that `rows=` names, if it is there."""
    node = named_arguments(column.arguments).get("rows")
    if node is None:
        return ()
    return tuple(map(_span, node.items if isinstance(node, tree.Listing) and node.items else [node]))


def _span(node: tree.Node) -> range:
    ends = (node.left, node.right) if isinstance(node, tree.Binary) and node.operator == ".." else (node, node)
    numbers = [int(end.text) for end in ends if isinstance(end, tree.Number) and re.fullmatch(r"\d{1,9}", end.text)]
    if len(numbers) != 2 or numbers[0] > numbers[1]:
        raise InputError(
            "write rows=2..40 or rows=[2..8, 10, 12..40], with the spreadsheet's row numbers", span=node.span
        )
    return range(numbers[0], numbers[1] + 1)
