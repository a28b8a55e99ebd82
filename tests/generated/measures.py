"""Summaries of a distribution, by the brute force. Each takes a `World` first."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq

from tests.generated.brute import NOTHING, Evidence, Missing, Unsure, nodes
from tests.generated.terms import compare, constant


@dataclass(frozen=True)
class Tie:
    """Any of these values is right."""

    values: tuple


def agree(got, want, tolerance, slack=0):
    if isinstance(want, Tie) and not isinstance(got, Tie):
        return any(agree(each, value, tolerance) for value in want.values for each in np.ravel([got]).tolist())
    if isinstance(want, list):
        same_shape = isinstance(got, list | tuple) and len(got) == len(want)
        return same_shape and all(agree(a, b, tolerance) for a, b in zip(got, want, strict=True))
    if isinstance(want, float) and isinstance(got, int | float):
        return bool(np.isfinite(want) and abs(got - want) <= max(slack, tolerance * max(abs(want), 0.01)))
    return type(got) is type(want) and got == want


def covariance(world, first, second, evidence):
    cloud = world.cloud(evidence, first, second)
    a, b = cloud(first), cloud(second)
    try:
        means = cloud.mean(a), cloud.mean(b)
    except Missing:
        if first is second:
            raise
        raise Unsure from None  # a covariance with a constant is a matter of convention
    return cloud.mean((a - means[0]) * (b - means[1]))


def deviation(world, term, evidence):
    variance = covariance(world, term, term, evidence)
    if variance < 1e-9:
        raise Unsure
    return variance**0.5


def masses(world, term, evidence):
    cloud = world.cloud(evidence, term)
    values, index = np.unique(np.round(cloud(term), 12), return_inverse=True)
    return values, np.bincount(index, cloud.weights) / cloud.mass


def quantile(world, term, evidence, p):
    """The least value whose cdf reaches p. Where the cdf rests at p, books differ, and it is not asked."""
    values, mass = masses(world, term, evidence)
    if world.cloud(evidence, term).weights.size > (15_000, 30_000)[world.fine]:
        raise Unsure  # it takes a dozen such clouds
    cumulative = np.cumsum(mass)
    near = values[np.searchsorted(cumulative, p)]

    def excess(value):
        return world.mean(compare(term, "<=", constant(value)), evidence) - p

    gap = 1e-5 * max(abs(near), 1e-3)
    if not np.isfinite(near):
        raise Unsure
    if excess(near - gap / 1e4) < -1e-6 and excess(near + gap / 1e4) > 1e-6:
        return near
    low, high = values[np.searchsorted(cumulative, [max(p - 0.08, p / 4), min(p + 0.08, (3 + p) / 4)])]
    if not excess(low - gap) < 0 < excess(high + gap):
        raise Unsure
    root = brentq(excess, low - gap, high + gap, xtol=1e-10, rtol=1e-8)
    if not excess(root - 100 * gap) < -1e-8 < 1e-8 < excess(root + 100 * gap):
        raise Unsure
    return root


def best(values, scores):
    """The value with the highest score, or the tie."""
    margins = (scores.max() - scores) / max(abs(scores.max()), 1e-9)
    if ((margins > 1e-12) & (margins < 1e-5)).any():
        raise Unsure
    found = [value for value, margin in zip(values, margins, strict=True) if margin <= 1e-12]
    return found[0] if len(found) == 1 else Tie(tuple(found))


def extent(world, term, evidence, tail):
    """Where all but the tails lie; an end of the support, if that is near."""
    values, mass = masses(world, term, evidence)
    low, high = values[np.searchsorted(np.cumsum(mass), [tail, 1 - tail])]
    reach = (high - low) / 4
    return max(values[0], low - reach), min(values[-1], high + reach)


def peak(world, function, low, high, interior=False):
    """The one place where a function is highest."""
    grid = np.linspace(low + 1e-10, high - 1e-10, (151, 200)[world.fine])
    heights = function(grid)
    padded = np.pad(heights, 1, constant_values=-1)
    if ((heights >= padded[:-2]) & (heights >= padded[2:]) & (heights > 0.7 * heights.max())).sum() != 1:
        raise Unsure
    first = heights.max()
    for _ in range(6):
        top = heights.argmax()
        grid = np.linspace(grid[max(top - 1, 0)], grid[min(top + 1, len(grid) - 1)], 21)
        heights = function(grid)
    place = grid[heights.argmax()]
    if heights.max() > 1.2 * first:
        raise Unsure
    for end, inward in ((low, 1), (high, -1)):
        if abs(place - end) < 1e-5 * (high - low):
            # On an end: only if that is the support's, and the function is bounded there.
            if interior or abs(end - round(end, 2)) > 1e-9 or function([end + inward * 1e-6])[0] < 0.999 * first:
                raise Unsure
            return round(end, 2)
    return place


def mode(world, term, evidence, interior=False):
    return peak(world, world.density(term, evidence), *extent(world, term, evidence, 1e-3), interior)


def likelihood(world, term, evidence):
    """Up to a constant."""
    posterior, prior = world.density(term, evidence), world.density(term, NOTHING)
    return lambda values: np.nan_to_num(posterior(values) / prior(values))


def mle(world, term, evidence):
    return peak(world, likelihood(world, term, evidence), *extent(world, term, evidence, 1e-6), interior=True)


def curvature(world, function, place):
    """Minus the second derivative of the logarithm. The step differs between the worlds, which exposes a corner."""
    step = (0.004, 0.003)[world.fine] * min(1, max(abs(place), 0.05))
    heights = np.log(function(place + step * np.arange(-2, 3)))
    found = -heights @ [-1, 16, -30, 16, -1] / (12 * step**2)
    if not found > 1e-3:
        raise Unsure
    return found


def highest(world, term, evidence, level=None, height=None):
    """The intervals on which the density exceeds a height, or that height at which they have the given mass."""
    low, high = extent(world, term, evidence, 2e-3)
    grid = np.linspace(low + 1e-11, high - 1e-11, (500, 701)[world.fine])
    heights = world.density(term, evidence)(grid)
    if (np.abs(np.diff(heights)) < 1e-12 * heights[1:]).sum() > 3 or not np.isfinite(heights).all():
        raise Unsure
    spline = CubicSpline(grid, heights)
    if not 0.995 < spline.integrate(low, high) < 1 + 1e-6:  # a spline cannot follow an unbounded density
        raise Unsure

    def above(height):
        ends = [low] * int(heights[0] > height) + list(spline.solve(height, extrapolate=False))
        ends += [high] * int(heights[-1] > height)
        return list(zip(ends[::2], ends[1::2], strict=False))

    def excess(height):
        return sum(spline.integrate(*piece) for piece in above(height)) - level

    if height is None:
        if not excess(1e-9) > 0 > excess(heights.max()):
            raise Unsure
        height = brentq(excess, 1e-9, heights.max(), xtol=1e-11)
    pieces = above(height)
    ends = [end for piece in pieces for end in piece]
    if not pieces or any(end in (low, high) and abs(end - round(end, 2)) > 1e-9 for end in ends):
        raise Unsure
    return list(pieces[0]) if len(pieces) == 1 else [list(piece) for piece in pieces]


def mean_log_density(world, term, evidence, under):
    """The mean, given the evidence, of the logarithm of the variable's density given `under`."""
    cloud = world.cloud(evidence, term)
    kept = cloud.weights > 1e-30 * cloud.mass
    values, index = np.unique(cloud(term)[kept], return_inverse=True)
    if len(values) > 1500:
        raise Unsure
    return np.log(world.density(term, under)(values))[index] @ cloud.weights[kept] / cloud.mass


class Preposterior:
    """For every value that an observable may take, the integral of anything over the posterior."""

    def __init__(self, world, observable, *terms):
        name = observable.term.text
        cloud = world.cloud(NOTHING, observable.term, *terms)
        for term in terms:
            try:
                cloud.mean(cloud(term) ** 2)
            except Missing:
                raise Unsure from None
        if observable.discrete:
            self.values = np.unique(cloud(observable.term))
            self.widths = np.ones(len(self.values))
        else:
            cuts = [0, *observable.term.edges, *(edge for term in terms for edge in term.edges)]
            x, widths, _ = nodes(-np.inf, np.inf, cuts, 1.0, 1 / (8, 11)[world.fine])
            self.values, self.widths = x[widths > 0], widths[widths > 0]
        self.cloud = world.weigh(Evidence(values={name: self.values}), *terms)
        self.chances = self.integrals(1.0)
        if abs(self.chances.sum() - 1) > 1e-7:
            raise Unsure

    def integrals(self, values):
        return self.cloud.by_row(values, len(self.values)) * self.widths

    def mean_variance(self, term):
        values = self.cloud(term)
        return self.integrals(values**2).sum() - np.nan_to_num(self.integrals(values) ** 2 / self.chances).sum()


def named_family(world, term, evidence):
    """Which of Normal, Gamma and Beta the variable's distribution is, with its parameters; or "other"."""
    cloud = world.cloud(evidence, term)
    try:
        m, v = cloud.mean(cloud(term)), deviation(world, term, evidence) ** 2
    except Missing:
        return "other", ()
    size = m * (1 - m) / v - 1
    candidates = [
        ("Normal", (m, v), lambda x: stats.norm.pdf(x, m, v**0.5)),
        ("Gamma", (m * m / v, m / v), lambda x: stats.gamma.pdf(x, m * m / v, scale=v / m)),
        ("Beta", (m * size, (1 - m) * size), lambda x: stats.beta.pdf(x, m * size, (1 - m) * size)),
    ]
    places = m + v**0.5 * np.array([-0.61, -0.23, 0.11, 0.57, 1.03])
    found = world.density(term, evidence)(places)
    for name, parameters, density in candidates:
        misfit = np.abs(density(places) / found - 1).max()
        if misfit < 1e-3:
            # A truncation far in a tail changes the family and hardly the density.
            truncated = any(law.within for law in world.model.laws[term.text]) or evidence.events
            if misfit > 1e-9 or truncated:
                raise Unsure
            return name, parameters
    return "other", ()
