"""Opens a CSV, TSV or xlsx file, and finds the header of a column in it."""

import csv
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from symbayes.errors import InputError, LimitExceeded, suggestion
from symbayes.sources.files import check_readable, read_text, unreadable

MAX_DATA_BYTES = 256 * 2**20
HEADER_ROWS = 200  # the header is looked for in so many rows
DELIMITERS = (",", ";", "\t", "|", " ")

Row = Sequence[str]
_Sheets = dict[str, Iterator[Sequence[object]]]
_LOOKS_NUMERIC = re.compile(r"\s*[-+−]?[.,]?\d[\d.,eE+\-\s]*")


class Table(NamedTuple):
    rows: Iterator[Row]  # those below the header
    first_rows: list[Row]  # the first few of them
    header_row: int  # from 1
    place: int  # of the column, from 0
    width: int
    delimiter: str  # empty for a workbook


class _Header(NamedTuple):
    row: int
    place: int
    width: int


@contextmanager
def open_table(path: Path, name: str, sheet: str | None) -> Iterator[Table]:
    check_readable(path, MAX_DATA_BYTES)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".xlsb", ".numbers", ".rds", ".rdata", ".sav", ".dta", ".parquet", ".gz", ".zip"):
        raise InputError(f"a {suffix} file cannot be read: save it as CSV or xlsx")
    is_workbook = suffix in (".xlsx", ".xlsm")
    if sheet is not None and not is_workbook:
        raise InputError("only a workbook has sheets")
    try:
        with _workbook_table(path, name, sheet) if is_workbook else _text_table(path, name) as table:
            yield table
    except OSError as error:
        raise unreadable(path, error) from None


@contextmanager
def _text_table(path: Path, name: str) -> Iterator[Table]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        reader = None
        try:
            lines = list(islice(file, HEADER_ROWS))
            if any("\0" in line for line in lines):
                read_text(path, MAX_DATA_BYTES)
            delimiter, header, rows = _best_reading(lines, name)
            reader = csv.reader(chain(lines, file), delimiter=delimiter, skipinitialspace=True, strict=True)
            for _ in range(header.row):
                next(reader)
            yield Table(reader, rows[header.row :], *header, delimiter)
        except UnicodeDecodeError:
            read_text(path, MAX_DATA_BYTES)  # which says where
            raise
        except csv.Error as error:
            place = f"near line {reader.line_num}, " if reader else ""
            raise InputError(f"{place}a cell's quotation marks are not in order, or it is too long ({error})") from None


def _best_reading(lines: list[str], name: str) -> tuple[str, _Header, list[Row]]:
    """The delimiter that gives the header the most cells. A space is one only if no other is."""
    readings: dict[str, list[Row]] = {
        mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in DELIMITERS
    }
    headers = {mark: header for mark, rows in readings.items() if (header := _header(rows, name))}
    if " " in headers and any(_is_delimited(readings[mark], headers[" "].row) for mark in DELIMITERS[:-1]):
        del headers[" "]
    if not headers:
        raise _no_column(name, max(readings.values(), key=lambda rows: 0 if rows is readings[" "] else _evenness(rows)))
    for mark, header in headers.items():
        if _has_row_names(readings[mark][header.row :], header, lines[header.row :], mark):
            headers[mark] = _Header(header.row, header.place + 1, header.width + 1)
    # A lone column is read as if tabs parted it, so that its commas stay in their cells.
    best = max(headers, key=lambda mark: (headers[mark].row, headers[mark].width, mark == "\t"))
    return best, headers[best], readings[best]


def _is_delimited(rows: list[Row], row: int) -> bool:
    return any(len(cells) > 1 for cells in rows[row - 1 : row])


def _evenness(rows: list[Row]) -> int:
    """The number of cells in those rows that are as long as the header."""
    width = len(_likely_header(rows))
    return sum(width for row in rows if len(row) == width)


def _likely_header(rows: list[Row]) -> Row:
    worded = [row for row in rows if any(map(str.strip, row)) and not any(map(_LOOKS_NUMERIC.fullmatch, row))]
    return max(worded or rows or [[]], key=lambda row: sum(bool(cell.strip()) for cell in row))


def _has_row_names(rows: list[Row], header: _Header, lines: list[str], delimiter: str) -> bool:
    """R's `write.table` gives the column of row names no header."""
    rows = [row for row in rows if any(row)]
    if not rows or any(len(row) != header.width + 1 for row in rows) or not any(row[-1].strip() for row in rows):
        return False
    is_counted = all(row[0] == str(k) for k, row in enumerate(rows, 1)) and len(rows) > 2
    is_quoted = all(line.startswith('"') for line in lines if line.strip())
    is_worded = not any(_LOOKS_NUMERIC.fullmatch(row[0]) for row in rows)
    if delimiter == ",":  # the extra cell may be half of a number
        return is_quoted and (header.width == 1 or not is_worded)
    return is_quoted or is_counted or is_worded


def _plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).replace("\ufeff", "").replace("\u200b", "").split())


def _header(rows: Sequence[Row], name: str) -> _Header | None:
    """The last row with the name before the numbers start, since a title may be that name too."""
    found = None
    name = _plain(name)
    for number, row in enumerate(rows, 1):
        places = [k for k, cell in enumerate(row) if _plain(cell).casefold() == name.casefold()]
        if found and any(map(_LOOKS_NUMERIC.fullmatch, row)):
            break
        places = [k for k in places if _plain(row[k]) == name] or places
        if len(places) > 1:
            raise InputError(f"row {number} has {len(places)} columns named {name!r}: rename all but one")
        if places:
            found = _Header(number, places[0], max(k for k, cell in enumerate(row) if k in places or cell.strip()) + 1)
    return found


def _no_column(name: str, rows: list[Row]) -> InputError:
    names = [cell[:40] for cell in map(_plain, _likely_header(rows)) if cell]
    if not names:
        return InputError("the file is empty")
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return InputError(f"there is no column {name!r}{suggestion(name, names) or f'; the header has {listed}'}")


@contextmanager
def _workbook_table(path: Path, name: str, sheet: str | None) -> Iterator[Table]:
    from zipfile import ZipFile

    from openpyxl import load_workbook

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
        with _as_damaged():
            with ZipFile(path) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_DATA_BYTES:
                    raise LimitExceeded(f"unpacked, it is larger than the limit of {MAX_DATA_BYTES // 2**20} MiB")
            workbook = load_workbook(path, read_only=True, data_only=True)
        with closing(workbook):
            sheets = {page.title: _cells(page) for page in workbook.worksheets}
            yield _sheet_table(_chosen(sheets, sheet), name)


@contextmanager
def _as_damaged() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"it is damaged, locked by a password, or no xlsx workbook ({error})") from None


def _cells(sheet: Any) -> Iterator[Sequence[object]]:
    with _as_damaged():
        sheet.reset_dimensions()  # some programs state them wrongly
        yield from sheet.iter_rows(values_only=True)


def _cell_text(value: object) -> str:
    """A spreadsheet shows 15 digits; more would be the noise of binary fractions."""
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def _data_row(values: Sequence[object]) -> Row:
    return [_without_mark(_cell_text(it)) if isinstance(it, float) else _cell_text(it) for it in values]


def _without_mark(number: str) -> str:
    """`1.5` as `15e-1`. A stored number has no decimal mark, so it says nothing about that of a text cell."""
    whole, _, rest = number.partition(".")
    decimals, _, exponent = rest.partition("e")
    return f"{whole}{decimals}e{int(exponent or 0) - len(decimals)}" if rest else number


def _chosen(sheets: _Sheets, sheet: str | None) -> _Sheets:
    if sheet is None:
        return sheets
    chosen = {title: rows for title, rows in sheets.items() if _plain(title).casefold() == _plain(sheet).casefold()}
    if not chosen:
        raise InputError(f"there is no sheet {sheet!r}; it has {', '.join(sheets)}")
    return chosen


def _sheet_table(sheets: _Sheets, name: str) -> Table:
    stored = {title: list(islice(rows, HEADER_ROWS)) for title, rows in sheets.items()}
    tops: dict[str, list[Row]] = {title: [list(map(_cell_text, row)) for row in rows] for title, rows in stored.items()}
    headers = {title: header for title, rows in tops.items() if (header := _header(rows, name))}
    if not headers:
        raise _no_column(name, max(tops.values(), key=len, default=[]))
    if len(headers) > 1:
        raise InputError(
            f'the sheets {", ".join(headers)} all have a column {name!r}: add sheet="{next(iter(headers))}"'
        )
    ((title, header),) = headers.items()
    below = list(map(_data_row, stored[title][header.row :]))
    return Table(chain(below, map(_data_row, sheets[title])), below, *header, "")
