"""Exact points of each space of vectors and matrices, and conditions on them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from random import Random

from sympy import Basic, Expr, ImmutableMatrix, Integer, Tuple

from symbayes.algebra.calculus import Values
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.entries import has_position
from symbayes.algebra.nodes import by_name, subexpressions, symbols_of
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import plain
from symbayes.numeric.balls import precision
from symbayes.oracle.evaluate import formulas
from symbayes.oracle.evaluate.arrays.environment import environment
from symbayes.oracle.evaluate.arrays.formulas import compiled, member
from symbayes.oracle.evaluate.arrays.numbers import BITS
from symbayes.oracle.integrate.passes import World
from symbayes.oracle.integrate.searches import UNDEFINED


def drawn_array(name: nodes.ArraySymbol, env: formulas.Env, random: Random) -> Expr:
    """`env` has its sizes, and its total if it has one."""
    rows, columns = (round(formulas.compiled(size, float)(env)) for size in name.shape)
    if name.space == nodes.DEFINITE:
        root = ImmutableMatrix(rows, rows, lambda i, j: _in_triangle(i, j, random))
        return root * root.T / 2
    if name.space == nodes.COUNTS:
        return ImmutableMatrix(shared_out(round(formulas.compiled(name.total, float)(env)), rows, random))
    choices = (-5, -3, -2, -1, 1, 2, 3, 4, 7) if name.space == nodes.REAL else range(3, 12)
    cells = [Integer(random.choice(choices)) for _ in range(rows * columns)]
    return ImmutableMatrix(rows, columns, cells) / (sum(cells) if name.space == nodes.SIMPLEX else 2)


def _in_triangle(row: int, column: int, random: Random) -> int:
    if row == column:
        return random.randint(1, 3)
    return random.choice((-2, -1, 1, 2)) if row > column else 0


def shared_out(count: int, parts: int, random: Random) -> list[int]:
    cuts = [0, *sorted(random.randint(0, count) for _ in range(parts - 1)), count]
    return [upper - lower for lower, upper in pairwise(cuts)]


def last_entry_named(exprs: Iterable[Basic]) -> int:
    """Of the arrays whose size is not a number."""
    entries = (node for expr in exprs for node in subexpressions(expr) if isinstance(node, nodes.Entry))
    places = (place for node in entries if symbols_of(Tuple(*nodes.shape_of(node.whole))) for place in node.args[1:])
    return max((int(place) for place in places if place.is_Integer), default=1)


def arrays_meet(test: Expr, values: Values, world: World) -> bool:
    """False where it is undefined. One about every entry of a vector, or every unlisted member, is left aside."""
    samples = sorted(loose_elements(test := plain(test)), key=by_name)
    if has_position(test) or not world.data.summarised.isdisjoint(samples):
        return True
    try:
        with precision(BITS):
            env, formula = environment(values, world), compiled(test)
            rows = zip(*(env[name].members for name in samples), strict=False) if samples else [()]
            return all(formula({**env, **dict(zip(map(member, samples), row, strict=True))}) for row in rows)
    except UNDEFINED:
        return False
