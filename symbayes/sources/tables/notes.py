"""Tells a note under a table from a row of it."""

import re
from collections.abc import Iterator, Sequence

from symbayes.errors import InputError
from symbayes.sources.tables.cells import Row, has_value, is_filled

MOST_NOTES = 50  # rows

_DECLARED = re.compile(
    r"\s*(?:#+\s|©|```|sep=|(?:(?:data )?sources?|notes?|n\.?b\.?|quellen?|anmerkung(?:en)?|hinweis|remarques?|fuentes?"
    r"|notas?|fonte|bron)\s*:)",
    re.I,
)
_MARKED = re.compile(r"\s*(?:[#*†‡]+\s*\w+\s+\w|[(\[]\w[)\]]\s+\w|\w[\w ]*:\s+\S|(?:notes?|sources?)\s*$)", re.I)


def may_be_note(row: Row) -> bool:
    """A note has no value in it, unless it says what it is: a comma cuts the year off `Source: ONS, 2020`."""
    return not has_value(row) or bool(_DECLARED.match(_opening(row)[1]))


def is_note(row: Row, data: Sequence[Row], is_apart: bool) -> bool:
    """Whether its first cell is marked as a note, or is wordy, where those of the data are not."""
    place, text = _opening(row)
    usual = [other[place] for other in data if place < len(other) and other != row]
    for pattern in (_DECLARED, _MARKED):
        if pattern.match(text):
            return not any(map(pattern.match, usual[:2]))
    longest = max((len(cell.split()) for cell in usual), default=0)
    # Some scripts have no spaces, and about two signs to a word.
    length = len(text.split()) + sum(sign >= "\u2e80" for sign in text) // 2
    longest += max((sum(sign >= "\u2e80" for sign in cell) // 2 for cell in usual), default=0)
    return length > max(longest, 1) + (0 if is_apart else 2)


def without_notes(batches: Iterator[list[Row]], first_rows: list[Row], header_row: int) -> Iterator[list[Row]]:
    """The rows that may be notes are held back until data follow them, or the table ends."""
    filled = list(filter(is_filled, first_rows))
    data = [row for row in filled if not may_be_note(row)] or filled[: (len(filled) + 1) // 2]
    held: list[Row] = []
    passed = header_row
    for batch in batches:
        held += batch
        if any(map(is_filled, reversed(batch))) and (start := _last_of_data(held)) > 0:
            yield held[:start]
            held, passed = held[start:], passed + start
    for k, row in enumerate(held):
        is_apart = k > 0 and not is_filled(held[k - 1])
        if not is_filled(row) or row == data[0]:
            continue
        if may_be_note(row):
            if all(map(may_be_note, held[k:])) and is_note(row, data, is_apart):
                del held[k:]
                break
        elif is_apart and _is_sentence_with_year(row, data):
            raise InputError(
                f"row {passed + k + 1} may be a note or an observation: start it with 'Note:', or use rows="
            )
    yield held


def _last_of_data(rows: list[Row]) -> int:
    """The place of the row above the last one that is surely no note."""
    notes = 0
    for k in range(len(rows) - 1, 0, -1):
        notes += is_filled(rows[k])
        if notes > MOST_NOTES or not may_be_note(rows[k]):
            return k - 1
    return 0


def _is_sentence_with_year(row: Row, data: Sequence[Row]) -> bool:
    has_year = any(re.match(r"\s*(?:19|20)\d\d\s*$", cell) for cell in row[1:])
    return has_year and is_note(row, data, is_apart=True)


def _opening(row: Row) -> tuple[int, str]:
    return next(((k, cell) for k, cell in enumerate(row) if cell.strip()), (0, ""))
