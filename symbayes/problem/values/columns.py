"""`column("file.csv", "name")`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from symbayes.errors import InputError
from symbayes.notation import tree

if TYPE_CHECKING:
    from symbayes.sources.columns import Column


class Columns:
    """Reads each data column once, however often the model changes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths: list[Path] = []
        self._read: dict[tuple[object, ...], Column] = {}

    def read(self, node: tree.Call) -> Column:
        from symbayes.sources.columns import read_column

        named = dict(filter(None, map(tree.as_named, node.arguments)))
        parts = [part for part in node.arguments if not tree.as_named(part)]
        parts += [part for name, part in named.items() if name != "rows"]
        texts = [part.value for part in parts if isinstance(part, tree.Text)]
        if len(texts) != len(node.arguments) - (1 if "rows" in named else 0) or len(texts) not in (2, 3):
            raise InputError(
                'write column("file.csv", "name"), with sheet="name" for a workbook, and rows=2..40 for a part of it',
                span=node.span,
            )
        rows = chosen_rows(node)
        if (key := (*texts, rows)) not in self._read:
            self.paths.append(self.folder / texts[0])
            column = read_column(self.paths[-1], texts[1], next(iter(texts[2:]), None), rows)
            self._read[key] = column._replace(values=tuple(column.values))  # a tuple is hashed only once
        return self._read[key]


def chosen_rows(column: tree.Call) -> tuple[range, ...]:
    """Those that `rows=` names, if it is there."""
    node = dict(filter(None, map(tree.as_named, column.arguments))).get("rows")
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
