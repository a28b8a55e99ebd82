"""Opens a CSV, TSV or xlsx file at one of its columns."""

import csv
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from symbayes.errors import InputError, LimitExceeded
from symbayes.sources.files import check_readable, unreadable
from symbayes.sources.tables.cells import Row, is_filled, plain
from symbayes.sources.tables.headers import Wanted, best_reading, counted_header, named_header, no_column

MAX_DATA_BYTES = 256 * 2**20
HEADER_ROWS = 200  # the header is looked for in so many rows
_PIECE = 2**14  # characters
_LINE_END = re.compile(r"\r\n?|\n|\Z")

_Sheets = dict[str, Iterator[Sequence[object]]]


class Table(NamedTuple):
    rows: Iterator[Row]  # those below the header
    first_rows: list[Row]  # the first few of them
    header_row: int  # from 1; 0 if there is none
    place: int  # of the column, from 0
    width: int
    heading: str  # of a column that was asked for by position
    delimiter: str  # empty for a workbook


@contextmanager
def open_table(path: Path, wanted: Wanted) -> Iterator[Table]:
    check_readable(path, MAX_DATA_BYTES)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".xlsb", ".numbers", ".rds", ".rdata", ".sav", ".dta", ".parquet", ".gz", ".zip"):
        raise InputError(f"a {suffix} file cannot be read: save it as CSV or xlsx")
    is_workbook = suffix in (".xlsx", ".xlsm")
    if wanted.sheet is not None and not is_workbook:
        raise InputError("only a workbook has sheets")
    try:
        with _workbook_table(path, wanted) if is_workbook else _text_table(path, wanted) as table:
            yield table
    except OSError as error:
        raise unreadable(path, error) from None


@contextmanager
def _text_table(path: Path, wanted: Wanted) -> Iterator[Table]:
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError('it is not text, or is UTF-16 with no byte-order mark: save it as "CSV UTF-8"')
    lines, reader = chain.from_iterable(_pieces(text)), None
    try:
        first = list(islice(lines, HEADER_ROWS))
        delimiter, header, rows = best_reading(first, wanted)
        reader = csv.reader(chain(first, lines), delimiter=delimiter, skipinitialspace=True, strict=True)
        for _ in range(header.row):
            next(reader)
        yield Table(reader, rows[header.row :], *header, delimiter)
    except csv.Error as error:
        place = f"near line {reader.line_num}, " if reader else ""
        raise InputError(f"{place}a cell's quotation marks are not in order, or it is too long ({error})") from None


def _pieces(text: str) -> Iterator[StringIO]:
    """Of whole lines. One `StringIO` of it all would take four bytes a character."""
    start = 0
    while start < len(text) and (end := _LINE_END.search(text, start + _PIECE)):
        yield StringIO(text[start : (start := end.end())], newline="")


@contextmanager
def _workbook_table(path: Path, wanted: Wanted) -> Iterator[Table]:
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
            yield _sheet_table(_chosen(sheets, wanted.sheet), wanted)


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
    chosen = {title: rows for title, rows in sheets.items() if plain(title).casefold() == plain(sheet).casefold()}
    if not chosen:
        raise InputError(f"there is no sheet {sheet!r}; it has {', '.join(sheets)}")
    return chosen


def _sheet_table(sheets: _Sheets, wanted: Wanted) -> Table:
    name = wanted.name
    stored = {title: list(islice(rows, HEADER_ROWS)) for title, rows in sheets.items()}
    tops: dict[str, list[Row]] = {title: [list(map(_cell_text, row)) for row in rows] for title, rows in stored.items()}
    if isinstance(name, str):
        headers = {title: header for title, rows in tops.items() if (header := named_header(rows, name))}
        titles = list(headers)
    else:
        titles = [title for title, rows in tops.items() if any(map(is_filled, rows))]
    if not titles:
        raise no_column(str(name), max(tops.values(), key=len, default=[]))
    title, *others = titles
    if others:
        raise InputError(f'the sheets {", ".join(titles)} all have a column {name!r}: add sheet="{title}"')
    header = headers[title] if isinstance(name, str) else counted_header(tops[title], wanted, is_ragged=True)
    below = list(map(_data_row, stored[title][header.row :]))
    return Table(chain(below, map(_data_row, sheets[title])), below, *header, "")
