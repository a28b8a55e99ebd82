"""The value of any expression, with its queries answered by brute force from the model's declared laws."""

from __future__ import annotations

from typing import Any

from sympy import Basic

from symbayes.algebra.calculus import STAND_IN, Values
from symbayes.algebra.nodes import Element
from symbayes.algebra.samples import Aggregate
from symbayes.errors import CannotDerive, Undefined
from symbayes.model.data import Data
from symbayes.model.model import Model
from symbayes.oracle.definitions import (
    decisions,  # noqa: F401 - they add their definitions
    information,  # noqa: F401 - they add their definitions
    intervals,  # noqa: F401 - they add their definitions
    likelihoods,  # noqa: F401 - they add their definitions
)
from symbayes.oracle.evaluate.arithmetic import MP
from symbayes.oracle.evaluate.columns import Repeated
from symbayes.oracle.evaluate.formulas import compiled
from symbayes.oracle.integrate.passes import CAREFUL, PRECISE, QUICK, World
from symbayes.oracle.integrate.stand_ins import stand_ins
from symbayes.oracle.points import Sampler

FLOAT_DIGITS = 11


def brute_value(expr: Basic, model: Model, values: Values, digits: int = 6) -> Any:
    """An `mpf`, a label's text, or a tuple of these. The digits are aimed at; long sums and searches give about 7.

    Under `any`, `values[Label("any")]` is the law that stands in. Raises `Undefined` where there is no value, and
    `CannotDerive` where the checker cannot find it.
    """
    effort = QUICK if digits <= 6 else CAREFUL
    if digits > FLOAT_DIGITS:
        effort = PRECISE._replace(settled=10 ** (-digits / 2 - 2), negligible=10.0 ** -(digits + 2), halvings=6)
    laws = stand_ins(model)[0]
    if STAND_IN in values:
        laws = {**laws, values[STAND_IN].variable: values[STAND_IN]}
    summaries = {node: value for node, value in values.items() if isinstance(node, Aggregate)}
    samples = {
        name: value for name, value in values.items() if isinstance(name, Element) and not isinstance(value, Repeated)
    }
    numbers = {name: value for name, value in values.items() if name.is_symbol and isinstance(value, Basic)}
    world = World(model, Data(numbers, samples, summaries), effort, laws)
    try:
        if summaries:
            values = next(Sampler(world, ()).points(values), values)
        return _widened(compiled(expr, world.real)(world.env(values)))
    except KeyError as missing:
        raise CannotDerive(f"{missing.args[0]} has no value") from None
    except (ArithmeticError, ValueError) as error:
        raise Undefined("this has no real value here") from error


def _widened(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_widened, value))
    return value if isinstance(value, str | bool) else MP.mpf(value)
