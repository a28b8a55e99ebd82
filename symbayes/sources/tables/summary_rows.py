"""Finds the rows of a data column that sum up others: totals, subtotals, means and the like.

A value alone never shows one, since 3, 1, 4 is honest data. Its label or its place must set the row apart too, and the
less they do, the less likely by chance its value must be.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache, cached_property
from itertools import accumulate, dropwhile, pairwise, takewhile
from math import fsum, isclose, sqrt
from operator import mul
from statistics import median
from typing import Any

from symbayes.sources.tables.cells import Row
from symbayes.sources.tables.row_labels import (
    distinct_words,
    is_day_or_month,
    is_plainly_summary,
    named_statistics,
    words,
)
from symbayes.sources.tables.sheets import Table

_KEPT = 2000  # so many rows are kept from the top, and as many again from batches in which something stands out
_FOOT = 12  # the most summaries that are stacked under a table
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789\n"))


class Labels:
    """The cells beside a column, for those rows that may be summaries."""

    def __init__(self, table: Table) -> None:
        self.rows: dict[int, Row] = {}
        self._table = table
        self._count = 0
        self._last: list[Row] = []
        top = [self._beside(row) for row in table.first_rows if any(row)]
        columns = dict(enumerate(zip(*top, strict=True)))
        # A label column is one that the first rows fill; a column of notes is not.
        filled = [k for k, cells in columns.items() if cells[0] and 2 * sum(map(bool, cells)) >= min(len(cells), 4)]
        filled = filled or [k for k, cells in columns.items() if cells[1:] and all(cells[1:])]
        worded = [k for k in filled if all(words(cell) for cell in columns[k][:2])]
        self.place = next(iter(worded or filled), None)
        self._has_digits = self.place is not None and _has_digit(columns[self.place][0])

    def add(self, rows: Sequence[Row], columns: list[str]) -> None:
        """The next rows that hold a value, and the same as columns with a cell a line."""
        if self._count < _KEPT or (len(self.rows) < 2 * _KEPT and self._stands_out(columns)):
            self._keep([*self._last, *rows], self._count + len(rows))
        self._count += len(rows)
        self._last = [*self._last, *rows[-2 * _FOOT :]][-2 * _FOOT :]

    def shown(self, k: int) -> str:
        """The label by which a reader would know the row of that value."""
        row = self.rows[k]
        return next(filter(named_statistics, row), "" if self.place is None else row[self.place])[:40]

    def finish(self) -> None:
        self._keep(self._last, self._count)

    def _keep(self, rows: list[Row], end: int) -> None:
        self.rows.update(enumerate(map(self._beside, rows), end - len(rows)))

    def _beside(self, row: Row) -> Row:
        width, place = self._table.width, self._table.place
        return [cell.strip() for cell in (*row[:place], *row[place + 1 : width], *[""] * width)[: width - 1]]

    def _stands_out(self, columns: list[str]) -> bool:
        beside = columns[: self._table.place] + columns[self._table.place + 1 :]
        if self.place is not None:
            labels = f"\n{beside[self.place]}\n".encode()
            if b"\n\n" in (labels.translate(None, _NOT_DIGITS) if self._has_digits else labels):
                return True
        return bool(named_statistics(distinct_words(" ".join(beside))))


class _Block:
    """Values that a row may sum up."""

    def __init__(self, values: Sequence[float]) -> None:
        self.values = values

    @cached_property
    def figures(self) -> dict[str, tuple[float, ...]]:
        values, count = self.values, len(self.values)
        if not count:
            return {}
        mean = (total := sum(values)) / count
        deviations = [value - mean for value in values]
        squares = sum(map(mul, deviations, deviations))
        variances = (squares / count, squares / max(count - 1, 1))
        return {
            "sum": (total,),
            "mean": (mean,),
            "spread": (*variances, *map(sqrt, variances), sqrt(variances[1] / count)),
            "median": (median(values),),
            "extreme": (min(values), max(values)),
            "count": (count,),
        }

    def matches(self, value: float, is_rounded: bool = False) -> list[str]:
        return [name for name, each in self.figures.items() if any(_shows(value, it, is_rounded) for it in each)]


def find_summaries(values: Sequence[Any], labels: Labels, gaps: set[int]) -> dict[int, str]:
    """By its place among the values, what shows each summary. `gaps` are the places that follow an empty row."""
    labels.finish()
    try:
        search = _Search(values if isinstance(values[0], float) else list(map(float, values)), labels, gaps)
    except OverflowError:  # no spreadsheet holds such numbers
        return {}
    for find in (search.among_data, search.repeated, search.at_foot):
        for index, cause in find():
            search.found.setdefault(index, cause)
    return dict(sorted(search.found.items()))


class _Search:
    def __init__(self, values: Sequence[float], labels: Labels, gaps: set[int]) -> None:
        self.values, self.rows, self.place, self.gaps = values, labels.rows, labels.place, gaps
        self.found: dict[int, str] = {}
        self.key = cache(self._key)
        self.own: set[tuple[bytes, ...]] = set()  # keys that label data, as "Average" does among ratings

    @cached_property
    def sums(self) -> dict[int, float]:
        """Of the values above each place at which a summary may start or end."""
        size = len(self.values)
        edges = sorted({0, size, *self.gaps, *self.rows, *(k + 1 for k in self.rows)})
        parts = (sum(self.values[start:end]) for start, end in pairwise(edges))
        return dict(zip(edges, accumulate(parts, initial=0.0), strict=True))

    def label(self, k: int) -> str:
        return self.rows[k][self.place] if self.place is not None and k in self.rows else ""

    def _key(self, k: int) -> tuple[bytes, ...]:
        """The words of the cells that name a statistic, unless the next row up has the same."""
        if not named_statistics(" ".join(self.rows[k])):
            return ()
        usual = [words(cell) for cell in self.rows.get(k - 1 if k else 1, ())]
        cells = (words(cell) for cell in self.rows[k] if named_statistics(cell))
        return tuple(word for cell in cells if cell not in usual for word in cell)

    def named(self, k: int) -> set[str]:
        key = self.key(k)
        return named_statistics(b" ".join(key).decode()) if key and key not in self.own else set()

    def is_odd(self, k: int) -> bool:
        """Whether the label breaks the pattern of the first two, or is missing."""
        label, usual = self.label(k), [self.label(it) for it in range(3) if it != k][:2]
        if not all(usual) or () in self.own:
            return False
        if all(len(it) == 3 and is_day_or_month(it) for it in usual) and len(label) > 4:
            return not is_day_or_month(label)
        has_new_colon = label.endswith(":") and not usual[0].endswith(":")
        return not label or has_new_colon or (all(map(_has_digit, usual)) and not _has_digit(label))

    def belongs(self, k: int) -> bool:
        """Whether the label goes on as those above: a date, a number, or the same as the last."""
        label = self.label(k)
        return bool(label) and (_has_digit(label) or is_day_or_month(label) or label == self.label(k - 1))

    def among_data(self) -> Iterator[tuple[int, str]]:
        """Rows that their labels set apart. Where many share a label a few fit by chance, so most must."""
        marked = [k for k in sorted(self.rows) if self.named(k) or self.is_odd(k)]
        fits = dict(self._fitting(marked))
        foot = next(k for k in range(len(self.values), -1, -1) if k - 1 not in marked[-_FOOT:])
        groups: dict[tuple[bytes, ...], list[int]] = {}
        for k in marked:
            groups.setdefault(self.key(k), []).append(k)
        for key, rows in groups.items():
            hits = [k for k in rows if k in fits]
            misses = sum(k not in fits and k < foot for k in rows)
            if len(hits) > misses or (len(hits) == misses and all(fits[k] == "sum" for k in hits)):
                yield from ((k, _cause(fits[k])) for k in hits)
            elif rows[1:]:
                self.own.add(key)

    def _fitting(self, marked: list[int]) -> Iterator[tuple[int, str]]:
        """Each row against the values since the last marked row, gap or summary; a heading against those under it."""
        edges, gaps = [-1, *marked, len(self.values)], [0, *sorted(self.gaps)]
        if not marked:
            return
        blocks = [_Block(self.values[start + 1 : end]) for start, end in pairwise(edges)]
        since, above = 0, blocks[0]
        for k, before, below in zip(marked, blocks, blocks[1:], strict=False):
            value, named = self.values[k], self.named(k)
            is_stacked = since == k > 0
            above = above if is_stacked else before
            fits: list[str] = []
            if not named:
                fits += filter(None, [_telling(value, above if k else below)])
            elif named & {"sum", "mean"} or is_stacked:
                fits += above.matches(value, is_stacked) if above.values[1:] or "sum" in named else []
                for start in (since, gaps[max(bisect_left(gaps, k) - 1, 0)]):
                    total, count = self.sums[k] - self.sums[start], k - start
                    if count > 1:
                        fits += ["sum"] * _shows(value, total) + ["mean"] * _shows(value, total / count)
                if not k and self.values[2:] and _shows(value, self.sums[len(self.values)] - value):
                    fits.append("sum")
                if below.values[1:] and (not before.values or k in self.gaps):
                    fits += below.matches(value)
                # A row of totals has a mean where a sum would be senseless.
                fits = [it for it in fits if it in named or (it == "mean" and "sum" in named)]
            if fits:
                since = k + 1
                yield k, fits[0]

    def repeated(self) -> Iterator[tuple[int, str]]:
        """Subtotals under a word that we do not know: every row with that word is the sum since the one before."""
        places: dict[bytes, list[int]] = {}
        is_date = cache(is_day_or_month)
        for k in sorted(self.rows):
            for word in {word for cell in self.rows[k] for word in words(cell) if not is_date(cell)}:
                places.setdefault(word, []).append(k)
        for rows in places.values():
            # The word may also label a grand total at the end.
            spans = list(pairwise([-1, *rows[: -1 if rows[2:] and rows[-1] == rows[-2] + 1 else None]]))
            is_large = sum(abs(self.values[k]) for k in rows) > 8  # small counts add up by chance
            if spans[1:] and is_large and all(self._closes(start + 1, end) for start, end in spans):
                yield from ((k, _cause("sum")) for k in rows)

    def _closes(self, start: int, k: int) -> bool:
        value = self.values[k]
        return k - start > 1 and _shows(value, self.sums[k] - self.sums[start]) and value not in self.values[start:k]

    def at_foot(self) -> Iterator[tuple[int, str]]:
        """The first of the last rows that sums up all the data above it, and every row under that."""
        size = len(self.values)
        for k in range(max(size - _FOOT, 1), size):
            if cause := self._opens_foot(k):
                yield k, cause
                yield from ((below, "stands under a summary") for below in range(k + 1, size))
                return
        # A total may be out of date, or come from rows that are not here.
        stack = list(takewhile(self.named, range(size - 1, max(size - _FOOT, 1) - 1, -1)))[::-1]
        for k in dropwhile(lambda k: not any(map(is_plainly_summary, self.rows[k])), stack):
            yield k, "stands at the foot of the table"

    def _opens_foot(self, k: int) -> str | None:
        foot = range(k, len(self.values))
        is_marked = bool(self.named(k)) or self.is_odd(k) or self.gaps == {k}
        if self.belongs(k) and not self.named(k) and not self._sums_its_neighbour(k):
            return None
        if any(self.belongs(it) and not self.named(it) for it in foot[1:]) and not self._sums_its_neighbour(k):
            return None
        left_out = [self.values[it] for it in self.found if it < k]
        total, count, value = self.sums[k] - fsum(left_out), k - len(left_out), self.values[k]
        if count < 2 or not (is_marked or _shows(value, total) or _shows(value, total / count)):
            return None
        data = _Block([it for index, it in enumerate(self.values[:k]) if index not in self.found])
        fits = [data.matches(self.values[it], is_rounded=bool(self.named(it))) for it in foot]
        # Data that go on under the row show that it is no foot.
        plain = [fit for it, fit in zip(foot, fits, strict=True) if not self.named(it) and not self.is_odd(it)]
        if any({"sum", "mean", "spread"}.isdisjoint(fit) for fit in plain) or len(plain) > 3:
            return None
        own = [self.named(it).intersection(fit) for it, fit in zip(foot, fits, strict=True)]
        # Max, Min and N may be people or places, unless the other labels are dates or numbers.
        is_patterned = self.belongs(k - 1) and self.belongs(k - 2)
        may_be_name = own[0] <= {"extreme", "count"} and len(self.label(k)) < 4 and not is_patterned
        if own[0] and count > 2 and (not may_be_name or k in self.gaps or (own[1:] and all(own))):
            return _cause(min(own[0]))
        statistic = _telling(value, data)
        if (is_marked and not self.named(k)) or self._sums_its_neighbour(k):
            is_mean = "mean" in fits[0] and count > 2 and self.is_odd(k) and len(set(data.values)) > 1
            return _cause(statistic or "mean") if statistic or is_mean else None
        pair = [fit[0] for fit in fits[:2] if fit]
        is_stack = sorted(pair) == ["mean", "sum"] and count > 2 and total > 1.5 * max(data.values) > 3
        if is_stack or (statistic and len(set(data.values)) > 1 and self._is_striking(k, data)):
            return _cause(fits[0][0])
        return None

    def _is_striking(self, k: int, data: _Block) -> bool:
        """Whether a sum or a mean is so unlike the data, or its label so unlike theirs, that it is no chance."""
        value = self.values[k]
        if "sum" not in data.matches(value):
            return len(data.values) > 2 and _decimals(value) > max(map(_decimals, data.values[:_KEPT]))
        lengths = {len(self.label(it)) for it in self.rows if it < k and it not in self.found}
        if self.place is not None and len(lengths) == 1 and len(data.values) > 2 and max(lengths) < 3:
            return len(self.label(k)) > max(lengths) + 1
        ratio = abs(value) / max(map(abs, data.values))
        return ratio > 2 and (_digits(value) > 2 or (abs(value) >= 10 and (self.place is None or ratio > 3)))

    def _sums_its_neighbour(self, k: int) -> bool:
        """In a table of numbers alone, a row of totals has one where the label would be."""
        try:
            *above, last = (float(self.label(it).replace(",", ".")) for it in range(k + 1))
        except ValueError:
            return False
        return len(above) > 2 and last > max(above) and _shows(last, sum(above))


def _telling(value: float, block: _Block) -> str | None:
    """The statistic that the value is, if that is more than a small coincidence."""
    fits = block.matches(value)
    if "sum" in fits and sum(map(bool, block.values)) > 1 and value:
        return "sum"
    is_sharp = _decimals(value) > 0 and (_digits(value) > 2 or all(map(float.is_integer, block.values)))
    return next((it for it in fits if it in ("mean", "spread")), None) if is_sharp and block.values[1:] else None


def _shows(value: float, figure: float, is_rounded: bool = False) -> bool:
    """Whether a cell with this value may show that figure. A whole number counts as exact, unless `is_rounded`."""
    decimals = _decimals(value)
    slack = 0.501 * 10.0**-decimals if decimals or is_rounded else 0
    return isclose(value, figure, rel_tol=1e-10, abs_tol=slack)


def _decimals(value: float) -> int:
    return 0 if value.is_integer() else -int(Decimal(repr(value)).as_tuple().exponent)


def _digits(value: float) -> int:
    return len(Decimal(repr(value)).normalize().as_tuple().digits)


def _has_digit(label: str) -> bool:
    return any(map(str.isdigit, label))


def _cause(statistic: str) -> str:
    name = {"spread": "standard deviation or variance", "extreme": "least or greatest"}.get(statistic, statistic)
    return f"holds the {name} of other rows"
