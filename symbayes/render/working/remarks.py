"""What a reader needs beside the steps: the meaning of a special function, and of a short name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeGuard

from sympy import Basic

from symbayes.algebra import special
from symbayes.algebra.calculus import Computed
from symbayes.algebra.nodes import symbol
from symbayes.algebra.queries import Distribution
from symbayes.algebra.written import Answered, Approximate, Filled, Named
from symbayes.model.working import Block, Chain, Sentence, Working
from symbayes.render.notation import Notation

_KINDS_OF_NAME = ("shorthand", "short form", "statistic")
_X, _A, _B, _NU = map(symbol, ("u", "a", "b", "nu"))
_MEANINGS = {
    special.digamma(_X): "the digamma function, the derivative of the logarithm of the gamma function",
    special.BesselI(_NU, _X): "the modified Bessel function of the first kind",
    special.BesselK(_NU, _X): "the modified Bessel function of the second kind",
    special.IncompleteBeta(_X, _A, _B): "the regularised incomplete beta function, the cdf of a beta distribution",
    special.LowerGamma(_A, _X): "the cdf of a gamma distribution with rate 1, an incomplete gamma function",
    special.UpperGamma(_A, _X): "the upper tail of a gamma distribution with rate 1, an incomplete gamma function",
    special.StudentCdf(_X, _NU): "the cdf of a standard Student t distribution",
}


def glossary(work: Working, notation: Notation) -> list[Sentence]:
    """A sentence for each special function in the steps that a student may not know."""
    printed = [node for block in work.blocks for node in _printed_nodes(block)]
    kinds = {type(node) for node in printed if node not in notation.typed}
    known = (Sentence(f"Here {{}} is {words}.", (call,)) for call, words in _MEANINGS.items() if type(call) in kinds)
    return [*(work.glossary[node] for node in printed if node in work.glossary), *known]


def definitions(result: Chain, working: Working) -> list[Block]:
    """Of the short names in a result, for when the working that introduced them is left out."""
    earlier = [entry[-1] for entry in working.shown.of_kind(*_KINDS_OF_NAME)]
    here = [block.start for block in working.blocks if isinstance(block, Chain) and block is not result]
    here += [formula for block in working.blocks if isinstance(block, Sentence) for formula in block.formulas]
    known = {node.name for node in (*earlier, *here) if _is_short_name(node)}
    used: dict[Named, None] = {}
    formulas = [result.last]
    for formula in formulas:  # a definition may use further names
        for node in filter(_is_short_name, _visible(formula)):
            if (node.name in known or node.is_subscripted) and node not in used:
                used[node] = None
                formulas.append(node.args[0])
    blocks: list[Block] = []
    for name in used:
        blocks += [Sentence("and" if blocks else "where"), Chain(name, (), (), False).equals(name.args[0])]
    return blocks


def _is_short_name(node: Basic) -> TypeGuard[Named]:
    return (
        isinstance(node, Named)
        and (len(node.args) == 2 or node.is_subscripted)
        and not isinstance(node.args[0], Computed)
    )


def _printed_nodes(block: Block) -> Iterator[Basic]:
    for step in block.steps if isinstance(block, Chain) else ():
        if step.relation != "≈":
            yield from _visible(step.right)


def _visible(node: Basic) -> Iterator[Basic]:
    """The node and its parts, except those that a name or a query hides."""
    yield node
    if not isinstance(node, Named | Answered | Filled | Computed | Approximate):
        for part in node.args[isinstance(node, Distribution) :]:  # its density is only for the checker
            yield from _visible(part)
