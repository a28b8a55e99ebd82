"""A constant that is estimated is a variable of the model, but every other question holds it fixed."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Basic, Symbol

from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.operations import with_arguments
from symbayes.algebra.queries import Average, Conditions, Subject, Summary
from symbayes.algebra.written import plain
from symbayes.model.working import Step


def with_constants_held(step: Step, constants: Sequence[Symbol]) -> Step:
    def held(node: Basic) -> Basic:
        if not contains(node, (Average, Subject)):
            return node
        if isinstance(node, Summary) and not symbols_of(plain(node.subject.quantity)).isdisjoint(constants):
            return node
        args = [held(arg) for arg in node.args]
        if isinstance(node, Average | Subject):
            args = [arg.also(*constants) if isinstance(arg, Conditions) else arg for arg in args]
        return with_arguments(node, args)

    return step._replace(left=held(step.left), right=held(step.right))
