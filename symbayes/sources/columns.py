"""`column("counts.csv", "cars")`: one column of numbers, with no row dropped and no number guessed."""

import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import islice, pairwise
from math import isfinite
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from symbayes.errors import InputError, LimitExceeded
from symbayes.sources.files import FilePath
from symbayes.sources.sheets import Row, Table, open_table
from symbayes.sources.summary_rows import Labels, find_summaries

EXACT_ROWS = 5000
MAX_ROWS = 5_000_000
_LISTED = 8  # in a message
_BATCH = 256  # few enough rows to be freed before the garbage collector looks at them

_TYPESET = str.maketrans("−–\u00a0\u202f\u2009\t’０１２３４５６７８９．－", "--    '0123456789.-")
_PLAIN = str.maketrans("", "", "0123456789.eE+- \n")
_MISSING = re.compile(r"(?i)|na|n/a|#n/a|nan|null|none|[-.?]")
# Numbers that show which mark is the decimal one: `1,5`, `0,123`, `1234,567`, `1.234,5`, `1.234.567`.
_TELLING = (
    r"^ *[-+]?(?:\d*{0}(?:\d{{1,2}}|\d{{4,}}|\d+[eE].*)|(?:0?|\d{{4,}}|.*[{1} ']\d{{3}}){0}\d+"
    r"|\d+(?:{1}\d{{3}}){{2,}}) *$"
)
_NUMBER = (
    r" *[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{1} ']\d{{3}}){{1,99}}|\d{{1,300}})(?:{0}\d{{0,300}})?|{0}\d{{1,300}})"
    r"(?:[eE][-+]?\d{{1,3}})? *$"
)

Number = int | Fraction | float


class Column(NamedTuple):
    values: Sequence[Number]
    """Exact up to `EXACT_ROWS` values; beyond, floats unless all are whole."""
    first_row: int
    empty_rows: Sequence[int]

    def row(self, k: int) -> int:
        """The row of `values[k]`, counted from 1 as a spreadsheet does."""
        row = self.first_row + k
        for empty in self.empty_rows:
            row += empty <= row
        return row


def read_column(path: FilePath, name: str, sheet: str | None = None, rows: Sequence[range] = ()) -> Column:
    """`rows` are the user's word on which rows are data.

    An error names the data file and its row, and is left to be located at the statement.
    """
    try:
        with open_table(Path(path), name, sheet) as table:
            labels = Labels(table)
            chosen = table._replace(rows=_chosen(table, rows)) if rows else table
            text, empty_rows = _cells(chosen, name, labels)
        column = Column((), table.header_row + 1, empty_rows)
        values = _numbers(text, table, lambda k: f"row {column.row(k)} of column {name!r}")
        column = column._replace(values=values)
        gaps = _gaps(column, rows)
        if table.width == 1 and gaps:
            raise InputError(
                f"row {min(gaps)} of column {name!r} is empty, and may be a missing value: "
                "fill it, delete it, or leave it out with rows="
            )
        if not rows:
            _refuse_summaries(column, labels, set(gaps.values()))
        return column
    except InputError as error:
        line = f", line {error.line}" if error.line else ""
        raise type(error)(f"{path}{line}: {error.message}") from None


def _chosen(table: Table, spans: Sequence[range]) -> Iterator[Row]:
    """The rows up to the last that is wanted, with the others made empty."""
    number = table.header_row
    for span in sorted(spans, key=lambda span: span.start):
        if span.start <= table.header_row:
            raise InputError(
                f"rows= counts as a spreadsheet does, and the data start below the header in row {table.header_row}"
            )
        if span.start <= number:
            raise InputError(f"rows= names row {span.start} twice")
        for row in islice(table.rows, min(span.stop - 1, MAX_ROWS + 1) - number):
            number += 1
            yield row if number >= span.start else ()
        if number < span.stop - 1 and number <= MAX_ROWS:
            raise InputError(f"rows= goes on to row {span.stop - 1}, but the last row is {number}")


def _cells(table: Table, name: str, labels: Labels) -> tuple[str, list[int]]:
    """The column's cells, one a line, and the rows that are wholly empty."""
    batches: list[str] = []
    empty_rows: list[int] = []
    number, cell_of = table.header_row, itemgetter(table.place)
    while rows := list(islice(table.rows, _BATCH)):
        cells = list(map(cell_of, rows)) if set(map(len, rows)) == {table.width} else [""]
        text = "\n".join(cells)
        if all(map(str.strip, cells)) and text.count("\n") < len(rows):
            labels.add(rows)
        else:
            filled = {k: row for k, row in enumerate(rows, number + 1) if any(map(str.strip, row))}
            empty_rows += (k for k in range(number + 1, number + len(rows) + 1) if k not in filled)
            text = "\n".join(_cell(table, name, *item) for item in filled.items())
            labels.add(list(filled.values()))
        batches += [text] if text else []
        number += len(rows)
        if number > MAX_ROWS:
            raise LimitExceeded(f"it has more rows than the limit of {MAX_ROWS:,}")
    if not batches:
        raise InputError(f"column {name!r} has no values")
    return "\n".join(batches), empty_rows


def _cell(table: Table, name: str, number: int, row: Row) -> str:
    if table.delimiter and any(map(str.strip, row[table.width :])):
        hint = "; a number with a comma needs quotation marks" if table.delimiter == "," else ""
        raise InputError(f"row {number} has {len(row)} cells, but the header has {table.width}{hint}")
    if table.delimiter == " " and len(row) < table.width:
        raise InputError(f"row {number} has fewer cells than the header, and spaces do not show which is missing")
    cell = " ".join(row[table.place].split()) if table.place < len(row) else ""
    if not cell:
        raise InputError(f"row {number} of column {name!r} is empty: a missing value cannot be left out silently")
    return cell


def _gaps(column: Column, spans: Sequence[range]) -> dict[int, int]:
    """The empty rows between values, each with the place of the value that follows it."""
    places = ((row, row - column.first_row - k) for k, row in enumerate(column.empty_rows))
    inner = ((row, place) for row, place in places if 0 < place < len(column.values))
    return {row: place for row, place in inner if not spans or any(row in span for span in spans)}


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


def _numbers(text: str, table: Table, place: Callable[[int], str]) -> list[Number]:
    """The whole column is one string, so that each step is one pass at the speed of C."""
    written = text = text if text.isascii() else text.translate(_TYPESET)
    is_exact = text.count("\n") < EXACT_ROWS
    decimal = _decimal_mark(text, table, place)
    if is_exact or decimal == "," or " " in text or text.translate(_PLAIN):
        _refuse_non_numbers(text, decimal, place)
        text = text.translate(str.maketrans(decimal, ".", " '" + ".,".replace(decimal, "")))
    convert = int if not any(mark in text for mark in ".eE") else _exactly if is_exact else float
    try:
        values: list[Number] = list(map(convert, text.split("\n")))
    except ValueError:
        _refuse_non_numbers(written, decimal, place)
        raise
    if convert is float and not isfinite(sum(values)):
        largest = max(range(len(values)), key=lambda k: abs(float(values[k])))
        raise LimitExceeded(f"{place(largest)} is too large for a column of this length")
    return values


def _exactly(text: str) -> Number:
    value = Fraction(text)
    return value.numerator if value.denominator == 1 else value


def _decimal_mark(text: str, table: Table, place: Callable[[int], str]) -> str:
    """A point, unless the column or its neighbours show otherwise. Text cells and semicolons make it doubtful."""
    doubtful = "," if "," in text else "." if "." in text else ""
    if not doubtful:
        return "."
    neighbours = "\n".join(cell for row in table.first_rows for cell in row)
    is_point_usual = doubtful == "." and table.delimiter not in (";", "")
    if is_point_usual and not re.search(_pattern(_TELLING, ","), neighbours, re.M):
        return "."
    for evidence in (text,) if is_point_usual else (text, neighbours):
        shown = {mark: re.search(_pattern(_TELLING, mark), evidence, re.M) for mark in ",."}
        found = sorted((match.start(), mark) for mark, match in shown.items() if match)
        if len(found) == 2 and evidence is text:
            first, second = (_line_at(text, start) for start, _ in found)
            raise InputError(
                f"{place(second[0])} has {second[1]!r}, but an earlier row has {first[1]!r}: use one decimal mark"
            )
        if len(found) == 1:
            return found[0][1]
    _refuse_non_numbers(text, doubtful, place)
    k, cell = _line_at(text, text.index(doubtful))
    readings = f"{cell.replace(doubtful, '')} or {cell.replace(',', '.')}"
    remedy = "Save the column with no thousands separator, or with a fourth decimal"
    remedy = remedy if table.delimiter else "The cell holds text: convert it to a number"
    raise InputError(f"{place(k)} has {cell!r}, which is ambiguous: {readings}? {remedy}")


def _pattern(template: str, decimal: str) -> str:
    return template.format(re.escape(decimal), re.escape(".,".replace(decimal, "")))


def _line_at(text: str, offset: int) -> tuple[int, str]:
    start = text.rfind("\n", 0, offset) + 1
    return text.count("\n", 0, start), text[start : start + 40].partition("\n")[0].strip()


def _refuse_non_numbers(text: str, decimal: str, place: Callable[[int], str]) -> None:
    if found := re.search(f"^(?!{_pattern(_NUMBER, decimal)})", text, re.M | re.ASCII):
        k, cell = _line_at(text, found.start())
        cause = "a missing value" if _MISSING.fullmatch(cell) else "not a number"
        hint = ": write it as a plain number" if re.search("[%$€£]", cell) else ""
        raise InputError(f"{place(k)} has {cell!r}, which is {cause}{hint}")
