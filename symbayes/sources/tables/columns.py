"""`column("counts.csv", "cars")`: one column of a table, with no row dropped unasked and no number guessed."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import compress, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from symbayes.errors import InputError, LimitExceeded
from symbayes.sources.files import FilePath
from symbayes.sources.tables.cell_values import LEAVE_OUT, Number, alphabetical, as_groups, as_numbers, is_text
from symbayes.sources.tables.cells import NO_LABEL, NO_NUMBER, Row, is_filled
from symbayes.sources.tables.headers import Wanted
from symbayes.sources.tables.notes import without_notes
from symbayes.sources.tables.row_labels import is_plainly_summary
from symbayes.sources.tables.sheets import Table, open_table
from symbayes.sources.tables.summary_rows import Labels, find_summaries

MAX_ROWS = 5_000_000
_LISTED = 8  # in a message
_BATCH = 512  # few enough rows to be freed before the garbage collector looks at them


class Column(NamedTuple):
    values: Sequence[Number]
    """Exact up to `EXACT_ROWS` values; beyond, floats unless all are whole. Of labels, their numbers from 1."""
    first_row: int
    empty_rows: Sequence[int]
    dropped: Sequence[int] = ()  # the places of missing values among the rows that are not empty, from 0
    labels: Sequence[str] = ()
    heading: str = ""  # of a column that was asked for by position

    def row(self, k: int) -> int:
        """The row of `values[k]`, counted from 1 as a spreadsheet does."""
        return _skipping(self.first_row + _skipping(k, self.dropped), self.empty_rows)

    @property
    def length(self) -> int:
        return len(self.values) + len(self.dropped)

    def without(self, places: Collection[int]) -> Column:
        """With these dropped as well."""
        own, every = set(self.dropped), {*self.dropped, *places}
        if own == every:
            return self
        kept = (place not in every for place in range(self.length) if place not in own)
        return self._replace(values=tuple(compress(self.values, kept)), dropped=sorted(every))

    def among(self, labels: Collection[str]) -> Column:
        """Numbered as if it had these labels too."""
        every = sorted({*self.labels, *labels}, key=alphabetical)
        if not self.labels or len(every) == len(self.labels):
            return self
        places = {label: place for place, label in enumerate(every, 1)}
        numbers: dict[Number, int] = {old: places[label] for old, label in enumerate(self.labels, 1)}
        return self._replace(values=tuple(map(numbers.__getitem__, self.values)), labels=tuple(every))


def read_column(
    path: FilePath,
    name: str | int,
    sheet: str | None = None,
    rows: Sequence[range] = (),
    drops: bool = False,
    takes_labels: bool = False,
    least_width: int = 1,
) -> Column:
    """An error names the data file and its row, and is left to be located at the statement."""
    wanted = Wanted(name, sheet, rows, least_width)
    try:
        with open_table(Path(path), wanted) as table:
            has_labels = takes_labels and is_text(table)
            cells = _Cells(table, wanted, (NO_LABEL if has_labels else NO_NUMBER) if drops else None)
            text = cells.read()
        column = Column((), table.header_row + 1, cells.empty_rows, cells.dropped, heading=table.heading)

        def place(k: int) -> str:
            return f"row {column.row(k)} of column {name!r}"

        if has_labels:
            groups, labels = as_groups(text, place)
            column = column._replace(values=groups, labels=labels)
        else:
            column = column._replace(values=as_numbers(text, table, place))
        gaps = _gaps(column, rows)
        if table.width == 1 and gaps:
            if not drops:
                raise InputError(
                    f"row {min(gaps)} of column {name!r} is empty, and may be a missing value: delete it, {LEAVE_OUT}"
                )
            column = _with_rows_as_missing(column, gaps)
        if not rows and column.labels:
            _refuse_last_label(column)
        elif not rows:
            _refuse_summaries(column, cells.labels, set(gaps.values()))
        return column
    except InputError as error:
        line = f", line {error.line}" if error.line else ""
        raise type(error)(f"{path}{line}: {error.message}") from None


class _Cells:
    """Gathers a column's cells, one a line. Those that match `missing` are dropped, and empty ones with them."""

    def __init__(self, table: Table, wanted: Wanted, missing: str | None) -> None:
        self.labels = Labels(table)
        self.empty_rows: list[int] = []
        self.dropped: list[int] = []
        self._table, self._wanted = table, wanted
        self._missing = re.compile(rf"^\s*(?:{missing}|)\s*$", re.I | re.M) if missing else None

    def read(self) -> str:
        table, spans = self._table, self._wanted.rows
        batches = _batches(_chosen(table, spans) if spans else table.rows, table.header_row)
        texts, number = [], table.header_row + 1
        for rows in batches if spans else without_notes(batches, table.first_rows, table.header_row):
            first, number = number, number + len(rows)
            if not (columns := self._columns(rows)):
                rows = list(filter(None, map(self._mended, range(first, number), rows)))
                columns = ["\n".join(cells) for cells in zip(*rows, strict=True)]
            if rows:
                texts.append(columns[table.place])
                self.labels.add(rows, columns)
        if not texts:
            raise InputError(f"column {self._wanted.name!r} has no values")
        return "\n".join(texts)

    def _columns(self, rows: list[Row]) -> list[str]:
        """Each with a cell a line; none if a row has to be mended."""
        try:
            cells = list(zip(*rows, strict=True))
        except ValueError:
            return []
        width, place = self._table.width, self._table.place
        if len(cells) < width or any(map(is_filled, cells[width:])) or not all(map(str.strip, cells[place])):
            return []
        columns = list(map("\n".join, cells[:width]))
        is_broken = columns[place].count("\n") >= len(rows)
        return [] if is_broken or (self._missing and self._missing.search(columns[place])) else columns

    def _mended(self, number: int, row: Row) -> Row:
        """At the table's width, with its value on one line; empty if it has no value."""
        table = self._table
        if not is_filled(row):
            self.empty_rows.append(number)
            return ()
        others = "the header has" if isinstance(self._wanted.name, str) else "the others have"
        if table.delimiter and is_filled(row[table.width :]):
            hint = "; a number with a comma needs quotation marks" if table.delimiter == "," else ""
            raise InputError(f"row {number} has {len(row)} cells, but {others} {table.width}{hint}")
        if table.delimiter == " " and len(row) < table.width:
            raise InputError(f"row {number} has fewer cells than {others}, and spaces do not show which is missing")
        cells = [*row[: table.width], *[""] * (table.width - len(row))]
        cell = cells[table.place] = " ".join(cells[table.place].split())
        if self._missing and self._missing.match(cell):
            self.dropped.append(number - table.header_row - 1 - len(self.empty_rows))
            return ()
        if not cell:
            raise InputError(
                f"row {number} of column {self._wanted.name!r} is empty, so a value is missing: {LEAVE_OUT}"
            )
        return cells


def _batches(rows: Iterator[Row], count: int) -> Iterator[list[Row]]:
    while batch := list(islice(rows, _BATCH)):
        if (count := count + len(batch)) > MAX_ROWS:
            raise LimitExceeded(f"it has more rows than the limit of {MAX_ROWS:,}")
        yield batch


def _chosen(table: Table, spans: Sequence[range]) -> Iterator[Row]:
    """The rows up to the last that is wanted, with the others made empty."""
    number = table.header_row
    for span in sorted(spans, key=lambda span: span.start):
        if span.start <= table.header_row:
            start = f"below the header in row {table.header_row}" if table.header_row else "in row 1"
            raise InputError(f"rows= counts as a spreadsheet does, and the data start {start}")
        if span.start <= number:
            raise InputError(f"rows= names row {span.start} twice")
        for row in islice(table.rows, min(span.stop - 1, MAX_ROWS + 1) - number):
            number += 1
            yield row if number >= span.start else ()
        if number < span.stop - 1 and number <= MAX_ROWS:
            raise InputError(f"rows= goes on to row {span.stop - 1}, but the last row is {number}")


def _skipping(count: int, skipped: Sequence[int]) -> int:
    """The number that `count` becomes when the sorted numbers `skipped` are passed over."""
    return count + bisect_right(range(len(skipped)), count, key=lambda k: skipped[k] - k)


def _gaps(column: Column, spans: Sequence[range]) -> dict[int, int]:
    """The empty rows among the others, each with the place of the value that follows it."""
    places = ((row, row - column.first_row - k) for k, row in enumerate(column.empty_rows))
    return {
        row: place - bisect_right(column.dropped, place - 1)
        for row, place in places
        if 0 < place < column.length and (not spans or any(row in span for span in spans))
    }


def _with_rows_as_missing(column: Column, rows: Collection[int]) -> Column:
    """In a file of one column, an empty row is an empty cell."""
    missing = sorted([*rows, *(_skipping(column.first_row + place, column.empty_rows) for place in column.dropped)])
    empty = [row for row in column.empty_rows if row not in rows]
    return column._replace(
        empty_rows=empty, dropped=[row - column.first_row - bisect_right(empty, row) for row in missing]
    )


def _refuse_last_label(column: Column) -> None:
    *above, last = column.values
    if above and last not in above and is_plainly_summary(label := column.labels[int(last) - 1]):
        start, end, row = map(column.row, (0, len(above) - 1, len(above)))
        raise InputError(
            f"row {row} is labelled {label!r}, so it seems to be no observation. "
            f"Add rows={start}..{end} to read the others, or rows={start}..{row} if all are data"
        )


def _refuse_summaries(column: Column, labels: Labels, gaps: set[int]) -> None:
    found = find_summaries(column.values, labels, gaps)
    if not found:
        return
    (first, cause), *others = found.items()
    label = labels.shown(first)
    fault = f"row {column.row(first)} " + (f"is labelled {label!r} and " if label else "") + cause
    if others:
        listed = ", ".join(str(column.row(k)) for k, _ in others[:_LISTED]) + (", ..." if len(others) > _LISTED else "")
        fault += f", so it seems to be no observation (nor row{'s' if len(others) > 1 else ''} {listed})"
    else:
        fault += ", so it seems to be no observation"
    runs = [(start + 1, end - 1) for start, end in pairwise([-1, *found, len(column.values)]) if end > start + 1]
    spans = [f"{column.row(start)}..{column.row(end)}" for start, end in runs[:_LISTED]] + (
        ["..."] if len(runs) > _LISTED else []
    )
    data = f"[{', '.join(spans)}]" if spans[1:] else "".join(spans)
    everything = f"{column.row(0)}..{column.row(len(column.values) - 1)}"
    remedy = f"Add rows={data} to read the others" if data else "Delete it"
    raise InputError(f"{fault}. {remedy}, or rows={everything} if all are data")
