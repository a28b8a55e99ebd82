"""Searches the readings of a link for one under which it holds."""

from __future__ import annotations

import heapq
import math
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import count

import numpy as np

from symbayes.errors import CannotDerive
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.claims.constants import IN_LOGS
from symbayes.proofread.judging import arrays, binders, events
from symbayes.proofread.judging.estimates import COUNT, Array, Points
from symbayes.proofread.judging.meanings import CONSTANTS, EVERY_NAME, NAMED, Choices, Circular, Meaning
from symbayes.proofread.judging.setting import Setting
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.writing import plain_text

HOLDS, FAILS, UNCLEAR = "holds", "fails", "unclear"
MAX_READINGS = 30
MAX_STALE = 7  # readings that bring sides with different letters no closer
MAX_WORK = 5000  # nodes closed, in all the readings of a link
TOLERANCE, NOISE = 2e-7, 1e-14
DIMENSIONS, VARYING, SPREAD = "dimensions", "varying", "spread"
_OPEN_CHOICES = (DIMENSIONS, binders.INTEGRALS, binders.NORMALISED, events.EVENTS)


class Reading:
    """Both sides, closed and roughly compared."""

    def __init__(self, setting: Setting, choices: Choices) -> None:
        self.setting, self.choices = setting, choices
        self.meaning = meaning = Meaning(setting, choices)
        self.dimensions = setting.dimensions if choices.get(DIMENSIONS) else []
        meaning.sizes.update(dict.fromkeys(self.dimensions, arrays.SIZE if meaning.keeps_arrays else 1))
        self.sides = [meaning.side(side) for side in setting.sides]
        if meaning.keeps_arrays:
            self.sides = arrays.in_entries(self.sides, self._entry)
        self.counts = [symbols_in(side) for side in self.sides]
        self.symbols = [set(counts) for counts in self.counts]
        letters = {name.partition("_draw")[0] for name in self.symbols[0] | self.symbols[1]}  # inside averages too
        if meaning.has_arrays and {*setting.dimensions} & letters - {*meaning.sizes}:
            meaning.choose(DIMENSIONS, 2)
        ways = setting.ways_to_vary
        self.varying = ways[meaning.choose(VARYING, len(ways))] if ways else frozenset()
        spread = choices.get(SPREAD, 0)
        self.points = [Points(meaning.sizes, spread)]
        if setting.relation != "=":
            self.points.append(Points(meaning.sizes, spread, self.is_varied))
        self.agreeing, self.differing = self.compared(self.sides)

    def _entry(self, name: str, array: str) -> Node:
        return self.meaning.symbol(name, set(self.meaning.origins.get(array, ())), self.meaning.top)

    def is_varied(self, symbol: str) -> bool:
        return "«" in symbol or not self.varying.isdisjoint(self.meaning.origins.get(symbol, ()))

    def values(self, side: Node) -> Array:
        """Of a `∝`, by how much a side changes between two points."""
        first, *second = (points.values(side) for points in self.points)
        return first if not second else first - second[0] if self.setting.relation == IN_LOGS else first / second[0]

    def compared(self, sides: list[Node]) -> tuple[list[int], list[int]]:
        """The points at which the sides agree, and those at which they differ."""
        a, b = map(self.values, sides)
        has_zero = any(side[0] == "0" for side in sides) or self.setting.relation == IN_LOGS
        slack = max(1e-9 * has_zero, self.slack(sides))
        found: tuple[list[int], list[int]] = [], []
        for k, (x, y) in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
            if math.isfinite(x + y) and (has_zero or abs(x) + abs(y) > 1e-200):
                found[abs(x - y) > TOLERANCE * abs(x) + slack].append(k)
        if len(found[0]) > 2 and all(abs(a[k] - b[k]) < NOISE * np.abs(a[found[0]]).max() for k in found[1]):
            return found[0], []  # digits were lost, as in 1 - (1 - tiny)
        return found

    def slack(self, sides: list[Node]) -> float:
        """A side that is one decimal may be rounded, or cut short."""
        if self.symbols[0] or self.symbols[1] or self.setting.relation != "=":
            return 0
        texts = (re.fullmatch(r"\d*\.(\d+)(?:e(.+))?", plain_text(side).lstrip("-")) for side in sides)
        units = [10.0 ** (int(found[2] or 0) - len(found[1])) for found in texts if found]
        return max(units, default=0)

    def outcome(self, agreeing: list[int], differing: list[int]) -> str:
        """The simple point is left out, as sides may meet there by chance."""
        good, bad = (len({*some} - {0}) for some in (agreeing, differing))
        return HOLDS if good >= 2 and not bad else FAILS if bad >= 2 and good <= bad // 5 else UNCLEAR

    @cached_property
    def status(self) -> str:
        found = self.outcome(self.agreeing, self.differing)
        if found != HOLDS or self.setting.relation == "=" or not all(map(marks.letters_in, self.setting.sides)):
            return found
        is_idle = np.allclose(self.values(self.sides[0])[self.agreeing], self.setting.relation != IN_LOGS)
        return UNCLEAR if is_idle else HOLDS  # nothing varies under this reading

    @cached_property
    def lone(self) -> set[str]:
        """The symbols that only one side has."""
        return (self.symbols[0] ^ self.symbols[1]) - {*self.meaning.sizes}

    @cached_property
    def mismatch(self) -> int:
        """The number of the chapter's letters and unknown calls that only one side has."""
        lone = {
            name
            for name in self.lone
            if self.setting.relation == "=" or self.is_varied(name) or name in self.meaning.opened_by
        }
        return len({self.meaning.kin.get(name, name) for name in lone})

    @cached_property
    def strays(self) -> set[str]:
        """The lone symbols that cannot cancel, as they stand only once."""
        once = {name for counts in self.counts for name, count in counts.items() if count == 1}
        return {name for name in self.lone & once if self.setting.relation == "=" or self.is_varied(name)}

    @cached_property
    def is_hopeless(self) -> bool:
        """Whether one side has a call for which there is no formula."""
        return any(not name.isidentifier() and name not in self.meaning.opened_by for name in self.strays)

    @cached_property
    def is_supported(self) -> bool:
        """Whether all that it assumes is said nearby."""
        return all(self.setting.notes.is_near(fact, self.setting.at) for fact in self.meaning.used.values())

    @cached_property
    def has_one_value(self) -> bool:
        counts = sorted(int(np.isfinite(self.values(side)).sum()) for side in self.sides)
        return counts[0] == 0 and counts[1] > COUNT // 4

    @cached_property
    def is_weighed_alike(self) -> bool:
        """Whether both sides depend on the weights that stand in for an operator, or neither does."""
        other = Points(self.meaning.sizes, self.points[0].spread, self.meaning.weights.__contains__)
        pairs = ((self.points[0].values(side), other.values(side)) for side in self.sides)
        return len({np.allclose(*pair, rtol=TOLERANCE, atol=0, equal_nan=True) for pair in pairs}) == 1

    def neighbours(self) -> Iterator[tuple[float, Choices]]:
        """The readings that differ from it a little, each with how unlikely that is."""
        choices, meaning = self.choices, self.meaning
        if lone := {meaning.opened_by[name] for name in self.lone if name in meaning.opened_by} - {*choices}:
            calls = {key for key in lone if key.startswith(NAMED + marks.APPLIED)}
            for cost, keys in ((0, calls), (0.1, lone - meaning.special_cases), (0.6, lone)):
                yield from [(cost, {**choices, **dict.fromkeys(keys, 1)})] if keys else []
        if len(self.agreeing + self.differing) < 4 and SPREAD not in choices and self.mismatch <= 2:
            yield from ((0.2 + self.mismatch / 2, {**choices, SPREAD: spread}) for spread in (1, 2, 3))
        if meaning.opened_by:
            yield 1, {**choices, EVERY_NAME: 1}
        for key, options in meaning.met.items():
            if key in choices and not key.startswith(NAMED):
                continue
            is_formula = key.startswith(NAMED)
            is_open = key in _OPEN_CHOICES or key.startswith(binders.RANGE)
            cost = 0.5 if is_open else 1.5 if not is_formula or key in lone or self._brings_lone(key) else 3
            cost = min(cost, 1) if key.removeprefix(NAMED) in self.setting.keys else cost
            for option in range(options):
                if option != meaning.chosen[key]:
                    yield cost + 0.5 * is_formula * option, {**choices, key: option}

    def _brings_lone(self, choice: str) -> bool:
        """Whether the formula that it chose has a letter that only one side has."""
        fact = self.meaning.used.get(choice.removeprefix(NAMED))
        return fact is not None and not self.lone.isdisjoint(marks.letters_in(fact.body))


def symbols_in(closed: Node) -> dict[str, int]:
    """Whether each stands in it once, or more often."""
    found: dict[str, int] = {}
    visits: dict[int, int] = {}  # its parts are shared, and two visits to each are enough
    waiting = [closed]
    while waiting:
        node = waiting.pop()
        if type(node) is tree.Name:
            found[node.name] = found.get(node.name, 0) + 1
        elif (before := visits.get(id(node), 0)) < 2:
            visits[id(node)] = before + 1
            waiting += marks.children(node)
    return {name: count for name, count in found.items() if name not in CONSTANTS and name[0] != "#"}


def readings_of(setting: Setting) -> Iterator[Reading]:
    """The likeliest first. Raises if there is none."""
    order = count()
    waiting: list[tuple[float, int, float, Choices]] = [(0, next(order), 0, {})]
    seen: set[object] = set()
    tries, work, stale, best, obstacle = 0, 0, 0.0, math.inf, None
    while waiting and tries < MAX_READINGS and work < MAX_WORK:
        _, _, cost, choices = heapq.heappop(waiting)
        if (key := frozenset(choices.items())) in seen:
            continue
        seen.add(key)
        tries += 1
        try:
            reading = Reading(setting, choices)
        except Circular as circle:
            heapq.heappush(waiting, (0, next(order), cost, {**choices, circle.args[0]: 0}))
            continue
        except CannotDerive as error:
            obstacle = obstacle or (error if not choices else None)
            continue
        work += reading.meaning.work * (1 + 3 * reading.is_hopeless) + MAX_WORK // 8 * reading.is_hopeless
        if (made := (frozenset(reading.meaning.chosen.items()), choices.get(DIMENSIONS), choices.get(SPREAD))) in seen:
            continue
        seen.add(made)
        yield reading
        is_new = (lone := frozenset(reading.lone)) not in seen
        seen.add(lone)
        best, stale = min(best, reading.mismatch), (stale + (1 if is_new else 0.7)) * (reading.mismatch >= best)
        if best > 1 and stale >= MAX_STALE:
            return
        for more, other in reading.neighbours():
            heapq.heappush(waiting, (cost + more + min(reading.mismatch, 6) / 2, next(order), cost + more / 2, other))
    if obstacle:
        raise obstacle
