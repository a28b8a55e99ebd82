"""An equation of probability zero as a condition: one variable is solved for, and weighted by its density there."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from symbayes.errors import CannotDerive
from symbayes.oracle.simulate.particles import Array

QUANTILES = np.linspace(0.002, 0.998, 25)
FURTHER = 2.0 ** np.arange(8)  # in ranges of the typical values, beyond each end of them
HALVINGS = 44


def solved(gap: Callable[[Array], Array], typical: Array, is_alone: bool, random: Generator) -> tuple[Array, Array]:
    """For each draw one root of `gap`, taken at random, and the logarithm of their number over the slope there.

    `is_alone` says that the equation has no other continuous variable, which might meet it where this one cannot.
    """
    middle = np.unique(np.nanquantile(typical, QUANTILES))
    reach, zero = middle[-1] - middle[0], np.zeros_like(typical)
    near_zero = [side * reach * 10.0**-power for side in (-1, 1) for power in (3, 6, 12)]  # many formulas end there
    grid = np.unique([*(middle[0] - reach * FURTHER), *middle, *near_zero, *(middle[-1] + reach * FURTHER)])
    heights = np.stack([gap(zero + x) + zero for x in grid])
    if not is_alone and (np.diff(heights[np.isin(grid, middle)], axis=0) == 0).any():
        raise CannotDerive("the checker cannot solve this equation for one variable")
    crosses = (heights[:-1] < 0) & (heights[1:] >= 0) | (heights[:-1] > 0) & (heights[1:] <= 0)
    cell = np.argmax(crosses * random.uniform(1, 2, crosses.shape), axis=0)
    lower, upper, side = grid[cell], grid[cell + 1], np.sign(heights[cell, np.arange(len(cell))])
    for _ in range(HALVINGS):
        half = (lower + upper) / 2
        is_before = gap(half) * side > 0
        lower, upper = np.where(is_before, half, lower), np.where(is_before, upper, half)
    step = np.maximum((grid[cell + 1] - grid[cell]) * 1e-6, reach * 1e-9)
    before, here, after = (gap(upper + shift) for shift in (-step, 0, step))
    if (crosses.any(axis=0) & (after == here) & (here == 0)).any():
        raise CannotDerive("this equation holds on a range that the simulation never reached")
    # A jump or a pole changes the sign too.
    is_root = crosses.any(axis=0) & (np.abs(before + after) < 0.1 * np.abs(after - before))
    is_root &= np.abs(here) < 0.1 * np.abs(after - before)
    return upper, np.where(is_root, np.log(crosses.sum(axis=0) * 2 * step / np.abs(after - before)), -np.inf)
