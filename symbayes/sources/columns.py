"""`column("counts.csv", "cars")`: one column of numbers, with no row dropped and no number guessed."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import islice
from math import isfinite
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from symbayes.errors import InputError, LimitExceeded
from symbayes.sources.files import FilePath
from symbayes.sources.sheets import Row, Table, open_table

EXACT_ROWS = 5000
MAX_ROWS = 5_000_000
_BATCH = 256  # few enough rows to be freed before the garbage collector looks at them

_TYPESET = str.maketrans("−–\u00a0\u202f\u2009\t’０１２３４５６７８９．－", "--    '0123456789.-")
_PLAIN = str.maketrans("", "", "0123456789.eE+- \n")
_MISSING = re.compile(r"(?i)|na|n/a|#n/a|nan|null|none|[-.?]")
_SUMMARY = re.compile(r"(?i)\s*(grand |sub)?(totals?|sum|mean|average)\W*")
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


def read_column(path: FilePath, name: str, sheet: str | None = None) -> Column:
    """An error names the data file and its row, and is left to be located at the statement."""
    try:
        with open_table(Path(path), name, sheet) as table:
            text, empty_rows = _cells(table, name)
        column = Column((), table.header_row + 1, empty_rows)
        return column._replace(values=_numbers(text, table, lambda k: f"row {column.row(k)} of column {name!r}"))
    except InputError as error:
        line = f", line {error.line}" if error.line else ""
        raise type(error)(f"{path}{line}: {error.message}") from None


def _cells(table: Table, name: str) -> tuple[str, list[int]]:
    """The column's cells, one a line, and the rows that are wholly empty."""
    batches: list[str] = []
    empty_rows: list[int] = []
    number, cell_of = table.header_row, itemgetter(table.place)
    last: tuple[int, Row] = (0, ())
    while rows := list(islice(table.rows, _BATCH)):
        cells = list(map(cell_of, rows)) if set(map(len, rows)) == {table.width} else [""]
        text = "\n".join(cells)
        if all(map(str.strip, cells)) and text.count("\n") < len(rows):
            last = number + len(rows), rows[-1]
        else:
            filled = {k: row for k, row in enumerate(rows, number + 1) if any(map(str.strip, row))}
            empty_rows += (k for k in range(number + 1, number + len(rows) + 1) if k not in filled)
            text = "\n".join(_cell(table, name, *item) for item in filled.items())
            last = next(reversed(filled.items()), last)
        batches += [text] if text else []
        number += len(rows)
        if number > MAX_ROWS:
            raise LimitExceeded(f"it has more rows than the limit of {MAX_ROWS:,}")
    if not batches:
        raise InputError(f"column {name!r} has no values")
    _refuse_doubtful_rows(table, name, empty_rows, last)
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


def _refuse_doubtful_rows(table: Table, name: str, empty_rows: list[int], last: tuple[int, Row]) -> None:
    number, row = last
    gaps = [empty for k, empty in enumerate(empty_rows, table.header_row + 1) if k < empty < number]
    if table.width == 1 and gaps:
        raise InputError(f"row {gaps[0]} of column {name!r} is empty, and may be a missing value: fill it or delete it")
    label = next((cell.strip() for cell in row if _SUMMARY.fullmatch(cell)), None)
    if label and not any(label in earlier for earlier in table.first_rows[: number - table.header_row - 1]):
        raise InputError(f"row {number} is labelled {label!r}, so it seems to be no observation: delete it")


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
    """A point, unless the column or its neighbours show otherwise. Semicolons make a point doubtful too."""
    doubtful = "," if "," in text else "." if table.delimiter == ";" and "." in text else ""
    if not doubtful:
        return "."
    neighbours = "\n".join(cell for row in table.first_rows for cell in row) if table.delimiter else ""
    for evidence in (text, neighbours):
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
