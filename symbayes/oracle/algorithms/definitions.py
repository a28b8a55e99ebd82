"""What makes an update right: a factor against the expected log joint, and an M step against a brute-force Q."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

from flint import arb
from sympy import Expr, Integer, Tuple

from symbayes.algebra.moments import Constant, Expected
from symbayes.algebra.nodes import contains
from symbayes.algebra.written import Vector, rewritten
from symbayes.errors import CannotDerive, CheckFailed, Undefined
from symbayes.model.flattening import Flat
from symbayes.model.working import Step
from symbayes.oracle.algorithms.few_points import HELD, LAWS, FewPoints
from symbayes.oracle.evaluate.arrays import numbers
from symbayes.oracle.evaluate.arrays.formulas import compiled, whole

MOST_SHARES = 20_000
SLACK, NUDGE = 1e-25, 1e-9


def require_identity(trial: FewPoints, steps: Sequence[Step]) -> None:
    """With a constant, the sides must differ by the same amount at each value of what varies."""
    (step,) = steps
    left, right = trial.formula(step.left), trial.formula(step.right)
    varying = [member for name in step.varying for member in trial.members(name)]
    env, points = trial.draw([left, right, *varying], varying)
    points += [point for law in env[LAWS] if [*law[0][1]] == varying for _, point in law]
    env[HELD] = frozenset(varying)
    pairs = [[compiled(side)({**env, **point}) for side in (left, right)] for point in (points if varying else [{}])]
    pairs = [pair for pair in pairs if not all(isinstance(side, arb) and not side.is_finite() for side in pair)]
    gaps = [cell for a, b in pairs for cell in numbers.entries(numbers.add(a, numbers.product([arb(-1), b])))]
    if not gaps or not all(gap.is_finite() for gap in gaps):
        raise Undefined("not a number")
    shift = gaps[0] if contains(Tuple(left, right), Constant) else arb(0)
    if any(abs(gap - shift) > SLACK * (1 + abs(numbers.entries(pairs[0][0])[0])) for gap in gaps):
        cause = "this is a bug in symbayes, whose own check finds that {} = {} is false for some laws of the unknowns"
        raise CheckFailed(cause, step.left, step.right)


def require_maximum(trial: FewPoints, steps: Sequence[Step]) -> None:
    """No small move of one parameter, or of them all, raises the expected log joint."""
    flat, updates = trial.flat, {}
    for step in steps:
        for places in _positions(step.where, flat):
            name, formula = (trial.formula(rewritten(side, places)) for side in step[:3:2])
            if name.is_symbol:
                updates[name] = formula
            else:  # the entries of a vector come in order
                updates[name.whole] = Vector(*updates.get(name.whole, Vector()).args, formula)
    env, points = trial.draw([*updates.values(), *updates], list(updates))
    best = {name: compiled(formula)(env) for name, formula in updates.items()}
    height = compiled(Expected(trial.joint, ""))
    if not (top := height({**env, **best})).is_finite() or not all(
        c.is_finite() for x in best.values() for c in numbers.entries(x)
    ):
        raise Undefined("not a number")
    for names, point, size in product([*([name] for name in best), list(best)], points[:2], (NUDGE, -NUDGE)):
        moved = {
            x: numbers.add(numbers.product([1 - arb(size), best[x]]), numbers.product([arb(size), point[x]]))
            for x in names
        }
        there = {**env, **best, **moved}
        if height(there) > top + SLACK and trial.allows(there, names):
            cause = "this is a bug in symbayes, whose own check finds that {} does not maximise Q over {}"
            raise CheckFailed(cause, updates[names[0]], names[0])


def require_mean_count(trial: FewPoints, steps: Sequence[Step]) -> None:
    """The mean of one count, given totals of some: over every way to share out its own total, with the others held."""
    (step,) = steps
    x = (cell := step.left.body).whole
    groups, (env, _) = trial.totals[x], trial.draw([step.right], [])
    counts, (own, size) = [0] * x.shape[0], next(group for group in groups if cell.args[1] - 1 in group[0])
    for places, value in groups:
        counts[places[0]] = whole(compiled(value)(env))
    if (size := whole(compiled(size)(env))) ** (len(own) - 1) > MOST_SHARES:
        raise CannotDerive("there are too many ways to share out the count")
    mass = moment = arb(0)
    for shares in (shares for shares in product(range(size + 1), repeat=len(own) - 1) if sum(shares) <= size):
        for place, share in zip(own, (size - sum(shares), *shares), strict=True):
            counts[place] = share
        weight = compiled(trial.joint)({**env, x: numbers.column(list(map(arb, counts)))}).exp()
        mass, moment = mass + weight, moment + weight * counts[cell.args[1] - 1]
    if not abs(moment / mass - compiled(step.right)(env)) < SLACK * (1 + size):
        raise CheckFailed("this is a bug in symbayes, whose own check finds that {} = {} is false", *step[:3:2])


def _positions(ranges: Sequence[Expr], flat: Flat) -> Iterator[dict[Expr, Expr]]:
    if not ranges:
        yield {}
        return
    letter, first, last = ranges[-1].args
    for at in map(Integer, range(flat.layout.value(first), flat.layout.value(last) + 1)):
        inner = [rewritten(span, {letter: at}) for span in ranges[:-1]]
        yield from ({letter: at, **places} for places in _positions(inner, flat))
