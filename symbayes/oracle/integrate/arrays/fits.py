"""Integrals over a vector or a matrix, of a weight that is known only through the values of its logarithm.

The weight is probed at a few points for the numbers of a normal, Student t, Dirichlet or Wishart kernel, and that guess
is tested at one more. A number is integrated by quadrature, whatever its weight.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import combinations, permutations
from random import Random
from typing import Any

from flint import arb, arb_mat

from symbayes.errors import CannotDerive, Undefined
from symbayes.oracle.evaluate.arithmetic import INF
from symbayes.oracle.evaluate.arrays import numbers
from symbayes.oracle.evaluate.arrays.numbers import Value, column, entries
from symbayes.oracle.integrate.arrays.gauss_rules import beta_rule, gauss_rule
from symbayes.oracle.integrate.lines import LinePart, Trail, WeightedLine
from symbayes.oracle.integrate.quadrature import Effort
from symbayes.oracle.spaces import shared_out

Function = Callable[[Value], Value]
EXACT = 1e-25
MOST_GRIDDED = 4
TILT = 2.0**-24


class KernelFit:
    log_total: arb
    weight: Function
    size: int

    def tilted_mean(self, function: Function) -> arb:
        """The mean of a statistic of the kernel: the slope of the log integral, as the statistic is added to it."""
        ends = [type(self)(lambda x, h=h: self.weight(x) + function(x) * h, self.size) for h in (TILT, -TILT)]  # type: ignore[call-arg]
        return (ends[0].log_total - ends[1].log_total) / (2 * TILT)

    def mean(self, function: Function) -> Value:
        raise NotImplementedError

    def draw(self, random: Random) -> Value:
        raise CannotDerive("the checker cannot draw from this law")


def quadratic_through(function: Function, size: int, tolerance: float = EXACT) -> tuple[arb_mat, arb_mat, arb] | None:
    """`(A, b, c)` with the function equal to `x' A x + b' x + c`, if it is."""

    def at(*places: tuple[int, float]) -> arb:
        return function(column([arb(dict(places).get(k, 0)) for k in range(size)])).mid()

    constant, second = at(), arb_mat(size, size)
    up, down = ([at((k, side)) for k in range(size)] for side in (1, -1))
    for k in range(size):
        second[k, k] = (up[k] + down[k]) / 2 - constant
    for i, j in combinations(range(size), 2):
        second[i, j] = second[j, i] = (at((i, 1), (j, 1)) - up[i] - up[j] + constant) / 2
    first = arb_mat(size, 1, [(a - b) / 2 for a, b in zip(up, down, strict=True)])
    x = arb_mat(size, 1, [arb(0.375 * k - 1.625) for k in range(size)])
    guess = (x.transpose() * (second * x + first))[0, 0] + constant
    return (
        (second, first, constant)
        if numbers.is_close(guess, at(*enumerate(x.entries())), tolerance, 1 + abs(up[0]))
        else None
    )


def second_order(function: Function, mean: Value, steps: Sequence[Value], has_variance: bool = True) -> Value:
    """The mean of a quadratic, from the mean and from steps whose outer products add up to the covariance."""
    centre, totals = numbers.dense(function(mean)), []
    for reach in (arb(1) / 2, arb(1) / 3):
        bends = [numbers.dense(function(mean + step * side * reach)) - centre for step in steps for side in (1, -1)]
        totals.append(reduce(numbers.add, (bend / (2 * reach**2) for bend in bends), centre))
    if not numbers.is_close(totals[0], totals[1], 1e-7) or steps and _bends_aslant(function, mean, centre, steps):
        raise CannotDerive("the checker averages only quadratics over this law")
    if not has_variance and not numbers.is_close(centre, totals[0], 1e-7):
        raise Undefined("the variance is infinite")
    return totals[0]


def _bends_aslant(function: Function, mean: Value, centre: Value, steps: Sequence[Value]) -> bool:
    """More than a quadratic does, along a mixture of the steps, where a product of several coordinates shows."""
    slant = reduce(numbers.add, (step / (arb(k + 2).sqrt() * len(steps)) for k, step in enumerate(steps)))
    first, second, third = (numbers.dense(function(mean + slant * reach / 6)) for reach in (1, 2, 3))
    return not numbers.is_close(third + 3 * first, centre + 3 * second, 1e-9, 1e-12)


class Elliptical(KernelFit):
    """Normal, or with `df` Student t."""

    def __init__(self, weight: Function, size: int) -> None:
        self.weight, self.size, self.df, half = weight, size, None, arb(size) / 2
        if found := quadratic_through(weight, size):
            second, first, constant = found
            self.spread = _inverse_of_definite(-2 * second)
            self.centre = self.spread * first
            top = constant + (first.transpose() * self.centre)[0, 0] / 2
            self.log_total = top + half * (2 * arb.pi()).log() + self.spread.det().log() / 2
            return
        far = [weight(column([arb(2) ** bits] * size)) for bits in (100, 101)]
        power, start = (far[1] - far[0]) / arb(4).log(), weight(column([arb(0)] * size))
        is_heavy = -(2**60) < power < 0  # a lighter tail would flatten any weight into a quadratic
        if not (found := is_heavy and quadratic_through(lambda x: ((weight(x) - start) / power).exp(), size)):
            raise CannotDerive("the checker cannot integrate this weight over a vector")
        second, first, constant = found
        self.df, spread = -2 * power - size, _inverse_of_definite(second)
        self.centre = -spread * first / 2
        floor = constant + (first.transpose() * self.centre)[0, 0] / 2
        self.spread = spread * (floor / self.df)
        self.log_total = start + power * floor.log() - self._log_height(self.spread.det(), size)

    def _log_height(self, determinant: arb, size: int) -> arb:
        half = arb(size) / 2
        if self.df is None:
            return -half * (2 * arb.pi()).log() - determinant.log() / 2
        return (
            (self.df / 2 + half).lgamma()
            - (self.df / 2).lgamma()
            - half * (self.df * arb.pi()).log()
            - determinant.log() / 2
        )

    @cached_property
    def peak(self) -> Value:
        """The centre as a value of the variable, which is a number if it has one entry."""
        return column(entries(self.centre))

    @cached_property
    def steps(self) -> list[Value]:
        return [column(step) for step in numbers.directions(self.spread)]

    def mean(self, function: Function) -> Value:
        has_variance = self.df is None or self.df > 2
        stretch = (self.df / (self.df - 2)).sqrt() if self.df is not None and has_variance else 1
        steps = [step * stretch for step in self.steps]
        try:
            return second_order(function, self.peak, steps, has_variance)
        except CannotDerive:
            if self.df is not None or self.size > MOST_GRIDDED:
                raise
        rough, fine = (self._on_a_grid(function, count) for count in (4, 5))
        if not numbers.is_close(rough, fine, 1e-9, 1e-25):
            raise CannotDerive("the checker averages only polynomials over this law")
        return fine

    def _on_a_grid(self, function: Function, count: int) -> Value:
        """Gauss's rule for a standard normal, along each step."""
        rule = gauss_rule([arb(0 if k % 2 else math.prod(range(1, k, 2))) for k in range(2 * count)])

        def over(at: Value, steps: Sequence[Value]) -> Value:
            if not steps:
                return function(at)
            return reduce(numbers.add, (numbers.times(w, over(at + steps[0] * x, steps[1:])) for x, w in rule))

        return over(self.peak, self.steps)

    def draw(self, random: Random) -> Value:
        return reduce(numbers.add, (step * random.gauss() for step in self.steps), self.peak)

    def density_of(self, function: Function, at: Value) -> arb:
        """Of a linear function."""
        centre = self.peak
        middle = function(centre)
        slopes = arb_mat([entries(function(centre + step) - middle) for step in self.steps])
        across = reduce(numbers.add, (step * (k - 2.5) for k, step in enumerate(self.steps)))
        guess = arb_mat(1, len(self.steps), [k - 2.5 for k in range(len(self.steps))]) * slopes
        if not numbers.is_close(guess, function(centre + across) - middle, 1e-15, abs(entries(middle)[0])):
            raise CannotDerive("the checker finds the density only of a linear function of a vector")
        spread, gap = slopes.transpose() * slopes, arb_mat(slopes.ncols(), 1, entries(at - middle))
        distance, size = (gap.transpose() * spread.inv() * gap)[0, 0], slopes.ncols()
        fall = -distance / 2 if self.df is None else -(self.df + size) / 2 * (1 + distance / self.df).log()
        return (self._log_height(spread.det(), size) + fall).exp()


class Simplex(KernelFit):
    def __init__(self, weight: Function, size: int) -> None:
        self.weight, self.size = weight, size

        def at(shares: Sequence[float]) -> tuple[list[arb], arb]:
            x = [arb(share) / sum(shares) for share in shares]
            return [arb(1), *(cell.log() for cell in x)], weight(column(x))

        probes = [at([3 if j == k else 1 for j in range(size)]) for k in range(size + 1)]
        constant, *powers = (
            arb_mat([row for row, _ in probes]).solve(arb_mat([[value] for _, value in probes])).entries()
        )
        row, value = at([j * j + 2 for j in range(size)])
        if not numbers.is_close(sum(a * b for a, b in zip(row, (constant, *powers), strict=True)), value, EXACT, 1):
            raise CannotDerive("the checker cannot integrate this weight over probabilities")
        self.alpha = [power.mid() + 1 for power in powers]
        self.log_total = constant + sum(part.lgamma() for part in self.alpha) - sum(self.alpha, arb(0)).lgamma()

    def draw(self, random: Random) -> Value:
        parts = [arb(random.gammavariate(float(part), 1) + 1e-300) for part in self.alpha]
        return column([part / sum(parts) for part in parts])

    def mean(self, function: Function) -> Value:
        """By Gauss's rule on each break of a stick, in an order for which more nodes change nothing."""
        groups = self._groups(function)
        if len(groups) > 4:
            total, shares = sum(self.alpha), arb_mat([[part / sum(self.alpha)] for part in self.alpha])
            steps = numbers.directions(_covariance_of_one_trial(shares) / (total + 1))
            return second_order(function, shares, [column(step) for step in steps])
        counts = [(3, 4), (8, 9)] if len(groups) == 2 else [(3, 4)]
        for pair, order in ((pair, order) for pair in counts for order in permutations(groups)):
            rough, fine = (self._by_sticks(function, order, nodes) for nodes in pair)
            if numbers.is_close(rough, fine, 1e-9, 1e-25):
                return fine
        raise CannotDerive("the checker cannot average this function of probabilities")

    def _groups(self, function: Function) -> list[list[int]]:
        """Entries are together if moving probability from one to another changes nothing."""
        count = len(self.alpha)
        groups: list[list[int]] = []
        shares = [k * k + 3 + arb(k + 2).log() for k in range(count)]  # irrational, so that no factor vanishes there
        x = [(share / sum(shares)).mid() for share in shares]
        value = function(column(x))
        for k in range(count):
            for group in groups:
                moves = {k: x[0] / 3, group[0]: -x[0] / 3}
                moved = [cell + moves.get(j, 0) for j, cell in enumerate(x)]
                if numbers.is_close(function(column(moved)), value, EXACT):
                    group.append(k)
                    break
            else:
                groups.append([k])
        return groups

    def _by_sticks(self, function: Function, order: Sequence[list[int]], nodes: int) -> Value:
        weights = [sum(self.alpha[k] for k in group) for group in order]
        rules = [beta_rule(weights[k], sum(weights[k + 1 :]), nodes) for k in range(len(order) - 1)]

        def over(shares: list[arb], left: arb) -> Value:
            if len(shares) < len(rules):
                return reduce(
                    numbers.add,
                    (numbers.times(w, over([*shares, left * x], left * (1 - x))) for x, w in rules[len(shares)]),
                )
            cells = {k: share / len(group) for group, share in zip(order, (*shares, left), strict=True) for k in group}
            return function(column([cells[k] for k in sorted(cells)]))

        return over([], arb(1))


class Definite(KernelFit):
    """Wishart, in the matrix or in its inverse."""

    def __init__(self, weight: Function, size: int) -> None:
        self.weight, self.size, self.pairs = weight, size, [(i, j) for i in range(size) for j in range(i + 1)]
        for self.inverted in (False, True):
            if found := self._through(lambda x: weight(self._turned(x))):
                break
        else:
            raise CannotDerive("the checker cannot integrate this weight over a matrix")
        constant, power, *cells = found
        linear = arb_mat(size, size)
        for (i, j), cell in zip(self.pairs, cells, strict=True):
            linear[i, j] = linear[j, i] = -cell * (2 if i == j else 1)
        self.df, self.scale = 2 * power + (-1 if self.inverted else 1) * (size + 1), _inverse_of_definite(linear)
        gammas = sum((self.df / 2 - arb(j) / 2).lgamma() for j in range(size)) + arb.pi().log() * size * (size - 1) / 4
        self.log_total = constant + gammas + self.df / 2 * (size * arb(2).log() + self.scale.det().log())

    def _turned(self, x: arb_mat) -> Value:
        x = x.inv() if self.inverted else x
        return x if self.size > 1 else x[0, 0]

    def _through(self, weight: Function) -> list[arb] | None:
        def at(number: float, *bumps: tuple[int, int]) -> tuple[list[arb], arb]:
            x = arb_mat(self.size, self.size, number)
            for i, j in bumps:
                x[i, j] = x[j, i] = x[i, j] + 0.5
            return [arb(1), x.det().log(), *(x[i, j] for i, j in self.pairs)], weight(x)

        probes = [at(1), at(3), *(at(1, pair) for pair in self.pairs)]
        found = arb_mat([row for row, _ in probes]).solve(arb_mat([[value.mid()] for _, value in probes])).entries()
        row, value = at(self.size + 0.75, *self.pairs[1:])
        return found if numbers.is_close(sum(a * b for a, b in zip(row, found, strict=True)), value, EXACT, 1) else None

    def mean(self, function: Function) -> Value:
        try:
            return self._mean(function, self.inverted)
        except CannotDerive:
            return self._mean(lambda x: function(numbers.inverse(x)), not self.inverted)

    def _mean(self, function: Function, inverted: bool) -> Value:
        s, room = self.scale.inv() if inverted else self.scale, self.df - self.size
        has_variance = not inverted or room > 3

        def covariance(a: int, b: int, c: int, d: int) -> arb:
            crossed = s[a, c] * s[b, d] + s[a, d] * s[b, c]
            if not (inverted and has_variance):
                return crossed * self.df if has_variance else crossed / (self.df * 100)
            return (2 * s[a, b] * s[c, d] + (room - 1) * crossed) / (room * (room - 1) ** 2 * (room - 3))

        cells = [(i, j) for i in range(self.size) for j in range(self.size)]
        steps = numbers.directions(arb_mat([[covariance(*p, *q) for q in cells] for p in cells]))
        mean = s / (room - 1) if inverted else s * self.df
        matrices = [arb_mat(self.size, self.size, step) for step in steps]
        return second_order(lambda x: function(x if self.size > 1 else x[0, 0]), mean, matrices, has_variance)

    def draw(self, random: Random) -> Value:
        return self._turned(self.scale * self.df * math.exp(random.gauss() / 2))

    def density_of(self, function: Function, at: arb) -> arb:
        """Of `a' x a`: a multiple of a chi-squared variable, or of its reciprocal."""
        scale = function(self.scale.inv() if self.inverted else self.scale)
        half = (self.df - self.size + 1 if self.inverted else self.df) / 2
        x = scale / at / 2 if self.inverted else at / scale / 2
        return (half * x.log() - x - half.lgamma()).exp() / at


class Counts(KernelFit):
    """Multinomial counts, more spread out if their probabilities are Dirichlet, with the total weight `prior`."""

    def __init__(self, count: arb, shares: Sequence[arb], prior: arb | None) -> None:
        self.shares, self.prior, excess = shares, prior, 1 if prior is None else (prior + count) / (prior + 1)
        p = arb_mat([[share] for share in shares])
        spread = _covariance_of_one_trial(p)
        self.centre, self.steps = p * count, [column(step) for step in numbers.directions(spread * count * excess)]
        self.log_total, self.count = arb(0), round(float(count))

    def mean(self, function: Function) -> Value:
        return second_order(function, self.centre, self.steps)

    def draw(self, random: Random) -> Value:
        return column([arb(count) for count in shared_out(self.count, self.centre.nrows(), random)])


class KernelSum(KernelFit):
    """A sum of kernels."""

    def __init__(self, components: Sequence[KernelFit]) -> None:
        self.log_total = sum((fit.log_total.exp() for fit in components), arb(0)).log()
        self.components = [((fit.log_total - self.log_total).exp(), fit) for fit in components]
        self.weight = lambda x: sum((fit.weight(x).exp() for fit in components), arb(0)).log()

    def mean(self, function: Function) -> Value:
        return reduce(numbers.add, (numbers.times(share, fit.mean(function)) for share, fit in self.components))

    def tilted_mean(self, function: Function) -> arb:
        return sum((share * fit.tilted_mean(function) for share, fit in self.components), arb(0))

    def draw(self, random: Random) -> Value:
        return random.choice(self.components)[1].draw(random)


class Listed(KernelFit):
    """A number with a few possible values."""

    def __init__(self, weight: Function, points: Sequence[arb]) -> None:
        self.weight = weight
        self.rows = [(x, height.exp()) for x in points if (height := weight(x)).is_finite()]
        self.log_total = sum((mass for _, mass in self.rows), arb(0)).log()

    def mean(self, function: Function) -> Value:
        return reduce(numbers.add, (numbers.times(mass / self.log_total.exp(), function(x)) for x, mass in self.rows))

    def draw(self, random: Random) -> Value:
        return random.choice(self.rows)[0]


class AlongLine(KernelFit):
    def __init__(self, weight: Function, ends: tuple[float, float], discrete: bool, effort: Effort) -> None:
        self.weight = weight
        self._offset: Any = None

        def log_weight(x: float) -> float:
            value = weight(arb(x)).mid() if abs(x) < 1e40 and (x == 0 or abs(x) > 1e-40) else arb.nan()
            if not value.is_finite():
                return -INF
            self._offset = value if self._offset is None else self._offset
            return float(value - self._offset)

        self.line = WeightedLine([LinePart(log_weight, *ends, discrete)], (), effort, Trail())
        self.log_total = arb(float(self.line.log_total)) + (self._offset or 0)

    def mean(self, function: Function) -> Value:
        values: dict[float, Value] = {}

        def at(x: float) -> Value:
            if x not in values:
                values[x] = numbers.dense(function(arb(x)))
            return values[x]

        first = at(self.draw_at(0.5))
        means = [self.line.mean(lambda _, x, k=k: float(entries(at(x))[k])).signed for k in range(len(entries(first)))]  # type: ignore[misc]
        return arb_mat(*numbers.shape(first), list(map(float, means))) if len(means) > 1 else arb(float(means[0]))

    def draw_at(self, level: float) -> float:
        for x, share in (nodes := self.line.nodes()):
            if (level := level - share) <= 0:
                return float(x)
        return float(max(nodes, key=lambda node: node[1])[0])

    def draw(self, random: Random) -> Value:
        return arb(self.draw_at(random.uniform(0.02, 0.98)))


def _inverse_of_definite(matrix: arb_mat) -> arb_mat:
    if len(numbers.directions(matrix)) < matrix.nrows():
        raise Undefined("the integral is infinite")
    return matrix.mid().inv().mid()


def _covariance_of_one_trial(shares: arb_mat) -> arb_mat:
    spread = -shares * shares.transpose()
    for k, share in enumerate(shares.entries()):
        spread[k, k] += share
    return spread
