"""What one step asserts at one point, as pairs of numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from sympy import Basic, Expr, Mul, S, Tuple

from symbayes.algebra.calculus import IntegralOf, SumOf
from symbayes.algebra.conditions import Equal, InRange
from symbayes.algebra.nodes import Element, contains, is_infinite, subexpressions, symbols_of
from symbayes.algebra.queries import DensityOf, Distribution, Subject, Summary
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Answered, Factors, Raised, plain
from symbayes.errors import CannotDerive, Undefined
from symbayes.model.data import Data
from symbayes.model.model import Model
from symbayes.model.working import Step
from symbayes.oracle.definitions import summaries
from symbayes.oracle.evaluate import calculus
from symbayes.oracle.evaluate.arithmetic import INF, MP, Number
from symbayes.oracle.evaluate.formulas import WORLD, Env, compiled, key, member_key
from symbayes.oracle.evaluate.noise import noise
from symbayes.oracle.integrate import averages
from symbayes.oracle.integrate.averaging import mean
from symbayes.oracle.integrate.passes import UNNORMALISED, VARYING
from symbayes.oracle.integrate.searches import Divergence
from symbayes.oracle.integrate.spreads import Spread

TOLERANCE = 2e-6
FAR_TAIL = 1e-200  # of the largest value of a `∝`: so far out, a closed form may cancel beyond any precision
LARGEST_EXPONENT = 1e11  # past this, one float within the exponent of a value spoils its leading digits
PLAIN_DIFFERENCE = 8  # nodes
FAINTEST = MP.exp(-5e11)  # a normal tail beyond this is evaluated as 0


Check = Callable[[list[Step], Model, Data, Sequence[Expr]], dict[Step, str]]
"""Tests steps under a model, data and conditions; gives those that it could not evaluate, each with the reason."""


def formulas_of(step: Step) -> list[Expr]:
    return [step.left, step.right, *step.varying, *step.where]


class Comparison(NamedTuple):
    """`error` is relative, and 0 if the relation holds."""

    left: Any
    right: Any
    error: Number
    at: tuple[tuple[Basic, Any], ...] = ()

    @property
    def mismatch(self) -> Number:
        """With no allowance for the quadrature's own error."""
        return _error(self.left, self.right)


def compare(step: Step, envs: Sequence[Env]) -> list[Comparison]:
    """A `∝` takes several environments, which differ in what varies; any other step takes one."""
    if step.relation == "∝":
        return list(_proportional(step, envs))
    if envs[0][WORLD].is_of_arrays:
        from symbayes.oracle.definitions.arrays.steps import compared

        return [Comparison(*pair) for pair in compared(step, envs[0], TOLERANCE)]
    if step.relation == "~":
        return list(_distributed(step.left, step.right, envs[0]))
    env, real = envs[0], envs[0][WORLD].real
    if step.relation in "=≈" and (query := summaries.query_in(step.left)):
        right = compiled(step.right, real)(env)
        left = summaries.answer(query, env, right)
    elif step.relation == "=" and is_infinite(step.right):
        left, right = (compiled(side, real)(env) for side in (Answered(step.right, step.left), step.right))
    else:
        left, query = compiled(step.left, real)(env), summaries.query_in(step.right)
        right = (
            summaries.answer(query, env, left) if query and step.relation in "=≈" else compiled(step.right, real)(env)
        )
    error = _error(left, right)
    if step.relation not in "=≈" and (left < right if step.relation[0] == "<" else left >= right):
        error = 0.0
    if abs(error) > TOLERANCE and not isinstance(left, tuple | str) and not isinstance(right, tuple | str):
        # A closed form that cancels in floats is left to a later pass; but a point that solves an equation is rounded.
        rounding = 1e-9 if any(contains(test, Equal) for test in step.where) else 0.0 if real is float else 1e-30
        allowed = noise(step.left, env, rounding) + noise(step.right, env, rounding)
        if not (left and right) and any(contains(side, Summary) for side in (step.left, step.right)):
            allowed += 1e-6  # a search that should end at 0
        error = 0.0 if abs(left - right) <= allowed < INF else error
    return [Comparison(left, right, error)]


def _error(left: Any, right: Any) -> Number:
    if left == right:
        return 0.0
    if isinstance(left, tuple) and isinstance(right, tuple) and len(left) == len(right):
        return max(map(_error, left, right), key=abs)
    if isinstance(left, tuple | str) or isinstance(right, tuple | str):
        return 1.0
    if left != left or right != right:
        raise Undefined("not a number")
    scale = max(abs(left), abs(right))
    if not (left and right) and scale < FAINTEST:
        raise Undefined("too small to compare")
    if not scale < INF:
        return 1.0
    error = (left - right) / scale
    if abs(error) > TOLERANCE and abs(MP.log(scale)) > LARGEST_EXPONENT:
        raise Undefined("too extreme to compare")
    return error


def _proportional(step: Step, envs: Sequence[Env]) -> Iterator[Comparison]:
    """On the support of the left side. The right is scaled to meet it at the first point."""
    value = envs[0][WORLD].value
    envs = [{**env, VARYING: frozenset(step.varying)} for env in envs]
    is_density = isinstance(step.left, DensityOf) and all(point.variable.is_symbol for point in step.left.points)
    flags = {UNNORMALISED: True} if is_density and symbols_of(step.left.conditions).isdisjoint(step.varying) else {}
    lefts = (value(step.left, {**env, **flags}) for env in envs)
    found = [(left, value(step.right, env), env) for left, env in zip(lefts, envs, strict=True) if left]
    if len(found) < min(2, len(envs)):
        raise Undefined("the left side vanishes")
    if flags and contains(step.right, DensityOf) and not any(right for _, right, _ in found):
        raise Undefined("the conditions are impossible at this point, which an unnormalised density does not show")
    near = [row for row in found if abs(row[0]) > max(abs(left) for left, _, _ in found) * MP.mpf(FAR_TAIL)]
    found = near if near[1:] else found
    factor = next((MP.mpf(left) / right for left, right, _ in found if right), 1.0)
    if isinstance(step.left, DensityOf) and not _has_a_hidden_sign(step.right):
        factor = abs(factor)
    for left, right, env in found:
        at = tuple((name, env.get(key(name)) or value(name, env)) for name in step.varying)
        yield Comparison(left, factor * right, _error(left, factor * right), at)


def _has_a_hidden_sign(kernel: Expr) -> bool:
    """Whether a factor is a difference too long to read the sign of, which may then be left to the constant."""
    bases = (factor.as_base_exp()[0] for factor in Mul.make_args(plain(kernel)))
    return any(base.is_Add and size(base) > PLAIN_DIFFERENCE for base in bases)


def _distributed(subject: Subject, law: Distribution, env: Env) -> Iterator[Comparison]:
    """The density where the mass lies, at each atom, and just outside the support."""
    if not isinstance(subject, Subject) or not isinstance(law, Distribution):
        raise CannotDerive("the checker cannot test this kind of `~`")
    variable, formula = law.args[1].expr, compiled(law.args[0], env[WORLD].real)
    if isinstance(subject.quantity, Tuple):
        yield from _jointly(subject, law, env)
        return
    if _sums_an_unknown_sample(subject, env):
        yield from _by_moments(subject, law, env)
        return
    spread = Spread.of(subject, env, is_searched=False)
    points = spread.typical(0.07, 0.5, 0.93)
    if not spread.is_discrete:
        points = [x + spread.width * 0.013 for x in points]  # off any atom or corner
    points += [x for x in spread.atoms[:60] if spread.is_discrete or spread.density(x)]  # one may be ruled out
    if spread.quantity.is_symbol and not (spread.atoms and spread.is_discrete):
        step = 1 if spread.is_discrete else spread.width / 50
        ends = [end for end in spread.hull if abs(end) < INF]
        points += [x for end in ends for x in (end - step, end + step) if not spread.hull[0] <= x <= spread.hull[1]]
    place = member_key(variable) if isinstance(variable, Element) else key(variable)
    for x in dict.fromkeys(points):
        left, right = spread.density(x), formula({**env, place: x})
        # A mass of 1 - p is lost where p is an integral close to 1.
        is_lost = spread.is_discrete and abs(left - right) < 1e-13 and contains(law, IntegralOf)
        yield Comparison(left, right, 0.0 if is_lost else _error(left, right), ((variable, x),))


def _sums_an_unknown_sample(subject: Subject, env: Env) -> bool:
    random = set(env[WORLD].model.random_in(subject.quantity)) - subject.conditions.observed.keys()
    return any(isinstance(name, Element) for name in random - loose_elements(subject.quantity))


def _by_moments(subject: Subject, law: Distribution, env: Env) -> Iterator[Comparison]:
    """The density of a sum has as many dimensions as the sample has members; its moments have one."""
    world, given = env[WORLD], averages.given_by(subject.conditions, env)
    density, variable = law.args[0], law.args[1].expr
    if any(isinstance(node, Equal) and node.left == variable for node in subexpressions(density)):
        raise CannotDerive("the checker cannot integrate over a law's point masses")
    counts = [node for node in subexpressions(density) if isinstance(node, InRange)]
    for degree in (S.One, S(2), S(3)):
        term = Factors(Raised(variable, degree), density)
        whole = SumOf(term, *counts[0].args) if counts else IntegralOf(term, variable, -S.Infinity, S.Infinity)
        try:
            right = calculus.integral(whole, world.real)(env)
        except Divergence:
            if degree is S.One:
                raise
            return
        left = mean(Raised(subject.quantity, degree), given, env).signed
        yield Comparison(left, right.signed, (left - right.signed) / right.absolute)


def _jointly(subject: Subject, law: Distribution, env: Env) -> Iterator[Comparison]:
    world, given = env[WORLD], averages.given_by(subject.conditions, env)
    for levels in ((0.3, 0.8, 0.4), (0.85, 0.2, 0.7)):
        further, points = given, {}
        for name, level in zip(world.model.random_in(subject.quantity), levels * 9, strict=False):
            (points[name],) = Spread(name, further).typical(level)
            further = further.also(name, points[name])
        left = MP.exp(world.log_density(points, given))
        right = compiled(law.args[0], world.real)({**env, **{key(name): x for name, x in points.items()}})
        yield Comparison(left, right, _error(left, right), tuple(points.items()))
