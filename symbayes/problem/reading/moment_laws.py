"""Reads `any(mean=m, var=v)`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sympy import S, Tuple

from symbayes.algebra.conditions import AtLeast
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import Raised, plain
from symbayes.errors import InputError
from symbayes.kernels.tails import positive
from symbayes.model.laws import MomentLaw
from symbayes.notation import tree
from symbayes.notation.tree import named_arguments

if TYPE_CHECKING:
    from symbayes.problem.reading.declarations import DeclarationReader


def moment_law(reader: DeclarationReader) -> MomentLaw:
    call, x = reader.declaration.right, reader.x
    assert isinstance(call, tree.Call)
    named = named_arguments(call.arguments)
    if len(named) < len(call.arguments) or named.keys() not in ({"mean"}, {"mean", "var"}, {"mean", "sd"}):
        raise InputError("write any(mean=m, var=v), any(mean=m, sd=s) or any(mean=m)", span=call.span)
    moments = {name: reader.lowering.scalar(node) for name, node in named.items()}
    if x in symbols_of(Tuple(*moments.values())):
        raise InputError(f"the distribution of {x.name} cannot depend on {x.name} itself")
    support, leftover = reader.support(x)
    if leftover:
        raise InputError("the support of a law that is known by its moments is one interval", span=call.span)
    mean, spread = moments["mean"], moments.get("var", moments.get("sd"))
    variance = Raised(spread, S(2)) if "sd" in moments else spread
    room = [gap for gap in (plain(mean) - support.lower, support.upper - plain(mean)) if not gap.is_infinite]
    margins = [*room, *([] if spread is None else [plain(spread)])]
    if len(room) == 2 and variance is not None:  # all the mass at the two ends spreads it most
        margins.append(room[0] * room[1] - plain(variance))
    reader.usual += map(positive, margins)
    reader.widest += [AtLeast(margin, S.Zero) for margin in margins]
    return MomentLaw(x, support, mean, variance)
