"""Finds a column among the first rows of a table, by its heading or by its position."""

import csv
import re
from collections.abc import Sequence
from statistics import mode
from typing import NamedTuple

from symbayes.errors import InputError, suggestion
from symbayes.sources.tables.cells import LOOKS_NUMERIC, Row, filled_width, has_value, is_filled, plain
from symbayes.sources.tables.notes import is_note, may_be_note

DELIMITERS = (",", ";", "\t", "|", " ")
_ONE_NUMBER = re.compile(r"[-+−]?(?:\d+|\d{1,3}(?:[. ]\d{3})+)(?:,\d+)?|[-+−]?\d{1,3}(?:[, ]\d{3})*(?:\.\d+)?")


class Wanted(NamedTuple):
    name: str | int  # a heading, or a position from 1
    sheet: str | None = None
    rows: Sequence[range] = ()  # the user's word on which rows are data
    least_width: int = 1  # how many columns the file is known to have


class Header(NamedTuple):
    row: int  # the last above the data, from 1; 0 if there is none
    place: int
    width: int
    heading: str = ""  # of a column that was asked for by position


def best_reading(lines: list[str], wanted: Wanted) -> tuple[str, Header, list[Row]]:
    """The delimiter of a text file, its header, and its first rows."""
    readings: dict[str, list[Row]] = {
        mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in DELIMITERS
    }
    if isinstance(wanted.name, str):
        mark, header = _by_name(readings, lines, wanted.name)
    else:
        mark = _parting_mark(readings, wanted)
        header = counted_header(readings[mark], wanted, is_ragged=False)
    return mark, header, readings[mark]


def _by_name(readings: dict[str, list[Row]], lines: list[str], name: str) -> tuple[str, Header]:
    """The delimiter that gives the header the most cells. A space is one only if no other is."""
    headers = {mark: header for mark, rows in readings.items() if (header := named_header(rows, name))}
    if " " in headers and any(_is_delimited(readings[mark], headers[" "].row) for mark in DELIMITERS[:-1]):
        del headers[" "]
    if not headers:
        raise no_column(name, max(readings.values(), key=lambda rows: 0 if rows is readings[" "] else _evenness(rows)))
    for mark, header in headers.items():
        if _has_row_names(readings[mark][header.row :], header, lines[header.row :], mark):
            headers[mark] = Header(header.row, header.place + 1, header.width + 1)
    # A lone column is read as if tabs parted it, so that its commas stay in their cells.
    best = max(headers, key=lambda mark: (headers[mark].row, headers[mark].width, mark == "\t"))
    return best, headers[best]


def _is_delimited(rows: list[Row], row: int) -> bool:
    return any(len(cells) > 1 for cells in rows[row - 1 : row])


def _evenness(rows: list[Row]) -> int:
    """The number of cells in those rows that are as long as the header."""
    width = len(_likely_header(rows))
    return sum(width for row in rows if len(row) == width)


def _likely_header(rows: list[Row]) -> Row:
    worded = [row for row in rows if is_filled(row) and not any(map(LOOKS_NUMERIC.fullmatch, row))]
    return max(worded or rows or [[]], key=lambda row: sum(bool(cell.strip()) for cell in row))


def _has_row_names(rows: list[Row], header: Header, lines: list[str], delimiter: str) -> bool:
    """R's `write.table` gives the column of row names no header."""
    rows = [row for row in rows if any(row)]
    if not rows or any(len(row) != header.width + 1 for row in rows) or not any(row[-1].strip() for row in rows):
        return False
    is_counted = all(row[0] == str(k) for k, row in enumerate(rows, 1)) and len(rows) > 2
    is_quoted = all(line.startswith('"') for line in lines if line.strip())
    is_worded = not any(LOOKS_NUMERIC.fullmatch(row[0]) for row in rows)
    if delimiter == ",":  # the extra cell may be half of a number
        return is_quoted and (header.width == 1 or not is_worded)
    return is_quoted or is_counted or is_worded


def named_header(rows: Sequence[Row], name: str) -> Header | None:
    """The last row with the name before the numbers start, since a title may be that name too."""
    found = None
    name = plain(name)
    for number, row in enumerate(rows, 1):
        places = [k for k, cell in enumerate(row) if plain(cell).casefold() == name.casefold()]
        if found and any(map(LOOKS_NUMERIC.fullmatch, row)):
            break
        places = [k for k in places if plain(row[k]) == name] or places
        if len(places) > 1:
            raise InputError(f"row {number} has {len(places)} columns named {name!r}: rename all but one")
        if places:
            found = Header(number, places[0], max(k for k, cell in enumerate(row) if k in places or cell.strip()) + 1)
    return found


def no_column(name: str, rows: list[Row]) -> InputError:
    names = [cell[:40] for cell in map(plain, _likely_header(rows)) if cell]
    if not names:
        return InputError("the file is empty")
    if all(has_value(row) for row in rows if is_filled(row)) and not suggestion(name, names):
        return InputError(f"there is no column {name!r}, and there seems to be no header: give its position, from 1")
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return InputError(f"there is no column {name!r}{suggestion(name, names) or f'; the header has {listed}'}")


def _parting_mark(readings: dict[str, list[Row]], wanted: Wanted) -> str:
    """With no header to go by: the first delimiter that parts most rows. Commas and spaces may lie within numbers."""
    is_first_alone = max(int(wanted.name), wanted.least_width) == 1
    for mark in "\t;|, ":
        rows = _data_rows(readings[mark])
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            continue
        if mark not in ", " or not is_first_alone:
            return mark
        if mark == " " and not all(has_value(row[:1]) for row in rows):
            continue
        numbers = [mark.join(row).strip() for row in rows if any(map(LOOKS_NUMERIC.fullmatch, row))]
        if not numbers or not all(map(_ONE_NUMBER.fullmatch, numbers)):
            return mark
        above = [row for row in readings[mark][: readings[mark].index(rows[0])] if is_filled(row)]
        if mark == "," and above and filled_width(above[-1]) == 2:
            return mark
        if all(mark in number for number in numbers) and not (above and filled_width(above[-1]) == 1):
            raise InputError(
                f"{numbers[0]!r} is ambiguous: one number, or two columns? Put a heading above each column"
            )
        break
    return "\t"


def _data_rows(rows: list[Row]) -> list[Row]:
    filled = list(filter(is_filled, rows))
    return [row for row in filled if not may_be_note(row)] or filled


def counted_header(rows: list[Row], wanted: Wanted, is_ragged: bool) -> Header:
    """For a column that is asked for by position. Words above the first value are a header or a title."""
    data, place = _data_rows(rows), int(wanted.name) - 1
    if not data:
        raise InputError("the file is empty")
    width = max(map(filled_width, data))
    width = width if is_ragged else min(width, mode(map(len, data)))
    if place >= width:
        raise InputError(f"there is no column {wanted.name}: the table has {width} column{'s' * (width > 1)}")
    if wanted.rows:
        return Header(0, place, width)
    start = rows.index(data[0])
    for number, row in reversed(list(enumerate(rows[:start], 1))):
        is_full = len(row) >= width and all(map(str.strip, row[width > 1 : width]))
        if is_full and not any(cell.strip()[:1].isdigit() for cell in row):
            return Header(number, place, width, plain(row[place]))
        if is_filled(row) and is_note(row, data, is_apart=not is_filled(rows[number])):
            return Header(number, place, width)
    if rows[start + 2 :] and not is_filled(rows[start + 1]) and is_note(data[0], data[1:], is_apart=True):
        raise InputError(f"row {start + 1} may be a title or an observation: name the rows of data with rows=")
    return Header(0, place, width)
