"""The mean over a spherical normal law of a function that rotations about the axis through its centre leave alone."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import Any

from flint import arb

from symbayes.errors import CannotDerive
from symbayes.oracle.evaluate.arrays import numbers
from symbayes.oracle.evaluate.arrays.numbers import Value
from symbayes.oracle.integrate.arrays import fits

REACH = 7  # standard deviations


def radial_mean(law: fits.Elliptical, function: Callable[[Value], Value]) -> arb | None:
    """In polar coordinates about the origin, where the function may have a pole. None if it lacks that symmetry."""
    centre, spread, size = law.peak, law.spread, law.size
    variance = numbers.entries(spread)[0]
    cells = enumerate(numbers.entries(spread))
    if law.df is not None or size < 3 or any(abs(c - variance * (k % (size + 1) == 0)) > 1e-20 for k, c in cells):
        return None
    distance = _length(centre)
    axes: list[Any] = []
    for vector in (centre, *(numbers.column([arb(k + 2) ** power for k in range(size)]) for power in (1, 2, -1))):
        for axis in axes:
            vector = vector - axis * (axis.transpose() * vector)[0, 0]
        axes += [vector / _length(vector)] if _length(vector) > 1e-20 else []
    probes = [function(axes[0] * 0.7 + across * 1.3) for across in (axes[1], axes[2], -axes[1])]
    if not isinstance(probes[0], arb) or not all(numbers.is_close(probes[0], other, 1e-20) for other in probes):
        return None
    reach = (REACH + arb(size).sqrt()) * variance.sqrt()
    near, far = max((distance - reach).mid(), arb(0)), distance + reach

    def total(count: int) -> arb:
        rule = [arb.legendre_p_root(count, k, weight=True) for k in range(count)]
        radii = [(near + (far - near) * (root + 1) / 2, weight) for root, weight in rule]
        turns = [(*(arb.pi() * (root + 1) / 2).sin_cos(), weight) for root, weight in rule]
        mass = found = arb(0)
        for (r, u), (sine, cosine, v) in product(radii, turns):
            share = (
                u * v * r ** (size - 1) * sine ** (size - 2) * ((2 * distance * cosine - r) * r / (2 * variance)).exp()
            )
            mass, found = mass + share, found + share * function(axes[0] * (r * cosine) + axes[1] * (r * sine))
        return found / mass

    rough, fine = total(28), total(36)
    if not numbers.is_close(rough, fine, 1e-6):
        raise CannotDerive("the checker's rule for a pole does not settle")
    return fine


def _length(vector: Value) -> arb:
    return (vector.transpose() * vector)[0, 0].mid().sqrt()
