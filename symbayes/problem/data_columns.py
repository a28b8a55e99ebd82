"""`column("file.csv", "name")`."""

from __future__ import annotations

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
        self._read: dict[tuple[str, ...], Column] = {}

    def read(self, node: tree.Call) -> Column:
        from symbayes.sources.columns import read_column

        parts = [named[1] if (named := tree.as_named(part)) else part for part in node.arguments]
        texts = tuple(part.value for part in parts if isinstance(part, tree.Text))
        if len(texts) != len(parts) or len(texts) not in (2, 3):
            raise InputError('write column("file.csv", "name"), with sheet="name" for a workbook', span=node.span)
        if texts not in self._read:
            self.paths.append(self.folder / texts[0])
            column = read_column(self.paths[-1], *texts[1:])
            self._read[texts] = column._replace(values=tuple(column.values))  # a tuple is hashed only once
        return self._read[texts]
