"""Turns a counterexample into one that can be checked by hand: in small numbers, with sides that plainly differ."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from sympy import Integer, Rational, Symbol

from symbayes.algebra.calculus import Values
from symbayes.algebra.nodes import Element
from symbayes.numeric.balls import MP
from symbayes.verify.claims import Reading
from symbayes.verify.trials.domain import Domain
from symbayes.verify.trials.trial import SIMPLE, Trial

READINGS = (80, 8, 3)  # by the cost of one
MAX_LISTED = 4
_RANKS = {value: rank for rank, value in enumerate(SIMPLE)}


def shrunk(trial: Trial, reading: Reading) -> Reading:
    def still_fails(point: Values) -> bool:
        nonlocal reading
        other = trial.read(point, trial.quick_digits)
        if other and not other.holds and _obscurity(other) <= _obscurity(reading):
            reading = other
        return reading is other

    simplest(trial.domain, reading.point, still_fails, READINGS[trial.price])
    return reading


def simplest(domain: Domain, point: Values, will_do: Callable[[Values], bool], tries: int = READINGS[0]) -> Values:
    names = sorted(domain.movable(point), key=lambda name: not domain.is_size(name))
    for _ in range(3):
        before = point
        for name in names:
            for position in range(min(len(point[name]), MAX_LISTED)) if isinstance(name, Element) else [None]:
                for other in _simpler_points(domain, point, name, position):
                    if (tries := tries - 1) < 0:
                        return point
                    if will_do(other):
                        point = other
                        break
        if point is before:
            break
    return point


def _simpler_points(domain: Domain, point: Values, name: Symbol, position: int | None) -> Iterator[Values]:
    old = point[name] if position is None else point[name][position]
    for value in _simpler(old, domain.is_whole(name)) if isinstance(old, Rational) else ():
        new = value if position is None else (*point[name][:position], value, *point[name][position + 1 :])
        if other := domain.moved(point, name, new):
            yield other


def _simpler(old: Rational, whole: bool) -> Iterator[Rational]:
    yield from (value for value in SIMPLE[: _RANKS.get(old)] if value.is_Integer or not whole)
    if old in _RANKS:
        return
    side = 1 if old > 0 else -1
    ladder = [*range(11, 16), 20, 30, 50, *(j * 10**k for k in range(2, 13) for j in (1, 2, 5) if k < 5 or j == 1)]
    yield from (Integer(side * k) for k in ladder if k < abs(old))
    if not whole:
        yield from (Rational(side, k) for k in ladder[8:] if abs(old) * k < 1)
        roundings = [Rational(MP.nstr(MP.mpf(old.p) / old.q, digits)) for digits in (1, 2, 3)]
        yield from roundings[: roundings.index(old)] if old in roundings else roundings


def _obscurity(reading: Reading) -> int:
    """How hard it is to see the mismatch in four digits of each side."""
    left, right = reading.left, reading.right
    if reading.against and reading.against.left and reading.against.right:
        left, right = left / reading.against.left, right / reading.against.right
    is_close = left != right and abs(left - right) * 500 < abs(left)
    return [is_close, _is_remote(left), _is_remote(right)].count(True)


def _is_remote(value: Any) -> bool:
    return bool(value and not 1e-4 <= abs(value) <= 1e6)
