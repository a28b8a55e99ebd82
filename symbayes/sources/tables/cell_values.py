"""Turns the cells of a column into numbers, or into labels. They come as one text, with a cell a line."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import chain
from math import isfinite

from symbayes.errors import InputError, LimitExceeded
from symbayes.sources.tables.cells import LOOKS_NUMERIC, NO_LABEL, NO_NUMBER, TRUTHS
from symbayes.sources.tables.sheets import Table

EXACT_ROWS = 5000
LEAVE_OUT = 'fill it in, or add missing="drop"'

_TYPESET = str.maketrans("−–\u00a0\u202f\u2009\t’０１２３４５６７８９．－", "--    '0123456789.-")
_PLAIN = str.maketrans("", "", "0123456789.eE+- \n")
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
Place = Callable[[int], str]  # of the k-th cell, in words


def as_numbers(text: str, table: Table, place: Place) -> tuple[Number, ...]:
    """The whole column is one string, so that each step is one pass at the speed of C."""
    if _line_at(text, 0)[1].casefold() in TRUTHS:
        return _truths(text, place)
    written = text = text if text.isascii() else text.translate(_TYPESET)
    is_exact = text.count("\n") < EXACT_ROWS
    decimal = _decimal_mark(text, table, place)
    if is_exact or decimal == "," or " " in text or text.translate(_PLAIN):
        _refuse_non_numbers(text, decimal, place)
        text = text.translate(str.maketrans(decimal, ".", " '" + ".,".replace(decimal, "")))
    convert = int if not any(mark in text for mark in ".eE") else _exactly if is_exact else float
    try:
        values: tuple[Number, ...] = tuple(map(convert, chain.from_iterable(_lines(text))))
    except ValueError:
        _refuse_non_numbers(written, decimal, place)
        raise
    if convert is float and not isfinite(sum(values)):
        largest = max(range(len(values)), key=lambda k: abs(float(values[k])))
        raise LimitExceeded(f"{place(largest)} is too large for a column of this length")
    return values


def as_groups(text: str, place: Place) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Each cell's group, from 1, and the groups' labels. They are sorted, so the order of the rows does not matter."""
    cells = text.split("\n")
    tidied = {
        cell: " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())
        for cell in dict.fromkeys(cells)
    }
    spellings: dict[str, str] = {}
    for cell, label in tidied.items():
        if re.fullmatch(NO_LABEL, label, re.I):
            raise InputError(f"{place(cells.index(cell))} has {label!r}, which is a missing value: {LEAVE_OUT}")
        # Short labels, such as the genotypes Aa and aa, may well differ only in case.
        bare = unicodedata.normalize("NFKC", label).casefold().rstrip(".,;")
        if (other := spellings.setdefault(bare, label)) != label and len(label) > 2:
            raise InputError(
                f"{place(cells.index(cell))} has {label!r}, but an earlier row has {other!r}: "
                "spell them alike for one group, or name them apart"
            )
    labels = tuple(sorted(set(tidied.values()), key=alphabetical))
    numbers = {label: number for number, label in enumerate(labels, 1)}
    return tuple(map({cell: numbers[label] for cell, label in tidied.items()}.__getitem__, cells)), labels


def is_text(table: Table) -> bool:
    """Whether most of the column's first cells are words, or bands like `18-25`. A few among numbers are slips."""
    cells = (row[table.place].strip() for row in table.first_rows if table.place < len(row))
    stated = [cell for cell in cells if cell and not re.fullmatch(NO_LABEL, cell, re.I)]
    return 2 * sum(not LOOKS_NUMERIC.fullmatch(cell) or bool(re.search(r"\d[-+]", cell)) for cell in stated) > len(
        stated
    )


def alphabetical(label: str) -> tuple[list[tuple[int, str]], str]:
    """With `site 2` before `site 10`, and `É` beside `E`."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", label.casefold()))
    return [(len(part) * (k % 2), part) for k, part in enumerate(re.split("0*([0-9]+)", bare))], label


def _truths(text: str, place: Place) -> tuple[int, ...]:
    cells = text.split("\n")
    truths = {cell: TRUTHS.get(cell.strip().casefold(), -1) for cell in dict.fromkeys(cells)}
    for cell in (cell for cell, truth in truths.items() if truth < 0):
        is_missing = re.fullmatch(NO_NUMBER, cell.strip(), re.I)
        cause = f"a missing value: {LEAVE_OUT}" if is_missing else "neither TRUE nor FALSE, unlike the rows above"
        raise InputError(f"{place(cells.index(cell))} has {cell.strip()[:40]!r}, which is {cause}")
    return tuple(map(truths.__getitem__, cells))


def _lines(text: str) -> Iterator[list[str]]:
    """A few at a time, as all together would take more memory than their numbers."""
    start = 0
    while (end := text.find("\n", start + 2**14)) >= 0:
        yield text[start:end].split("\n")
        start = end + 1
    yield text[start:].split("\n")


def _exactly(text: str) -> Number:
    value = Fraction(text)
    return value.numerator if value.denominator == 1 else value


def _decimal_mark(text: str, table: Table, place: Place) -> str:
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


def _refuse_non_numbers(text: str, decimal: str, place: Place) -> None:
    if found := re.search(f"^(?!{_pattern(_NUMBER, decimal)})", text, re.M | re.ASCII):
        k, cell = _line_at(text, found.start())
        if re.fullmatch(NO_NUMBER, cell, re.I):
            raise InputError(f"{place(k)} has {cell!r}, which is a missing value: {LEAVE_OUT}")
        hint = ": write it as a plain number" if re.search("[%$€£]", cell) else ""
        hint = hint or (": if it is no observation, leave it out with rows=" if k in (0, text.count("\n")) else "")
        raise InputError(f"{place(k)} has {cell!r}, which is not a number{hint}")
