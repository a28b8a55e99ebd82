"""Questions about single members of a sample, such as `theta[1] | y`."""

from __future__ import annotations

from sympy import Basic, Expr, Symbol, Tuple

from symbayes.algebra.nodes import Element, Item
from symbayes.algebra.queries import Conditions, observed
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import rewritten
from symbayes.derive.context import Context
from symbayes.model.model import Model, Variable


def members_in(expr: Basic, conditions: Conditions, context: Context) -> list[Item]:
    """The members of samples that a question treats as variables of their own."""
    named = [*context.unknown_in(Tuple(expr, *conditions.events), conditions), *conditions.observed]
    return [name for name in named if name.is_symbol and context.model.owner(name) != name]


def shared_unknowns(members: list[Item], conditions: Conditions, context: Context) -> list[Symbol]:
    """The unknowns through which the rest of an observed sample tells us about these members."""
    model = context.model
    sizes = {model.variables[model.owner(member)].size for member in members}
    samples = [
        name for name in conditions.observed if isinstance(name, Element) and model.variables[name].size in sizes
    ]
    above = model.ancestry(samples)
    return [v.symbol for v in above if v.size is None and v.symbol not in conditions.observed]


def with_members(members: list[Item], conditions: Conditions, context: Context) -> tuple[Conditions, Context]:
    """A model in which these members stand in for their samples. Right once the shared unknowns are conditions."""
    model = context.model
    positions = sorted({member.position for member in members})
    sizes = {model.variables[model.owner(member)].size for member in members}
    samples = [name for name, variable in model.variables.items() if variable.size in sizes]

    def unrolled(_: Context) -> Model:
        variables = []
        for name, variable in model.variables.items():
            variables += [_member(variable, k) for k in positions] if name in samples else [variable]
        assumed = [_at_position(fact, k) for fact in model.assumptions if loose_elements(fact) for k in positions]
        return Model(variables, [*model.assumptions, *assumed])

    parts = []
    for part in conditions.args:
        whole = getattr(part, "variable", None) in samples
        parts += [observed(part.variable.at(k)) for k in positions] if whole else [part]
    unobserved = context.data.without(set(samples) - conditions.observed.keys())
    return Conditions(*parts), context.with_(
        context.remembered(("members", *positions, *samples), unrolled), unobserved
    )


def _member(variable: Variable, position: int) -> Variable:
    law = variable.law.mapped(lambda expr: _at_position(expr, position))
    parents = frozenset(_at_position(parent, position) for parent in variable.parents)
    return Variable(law.variable, law, parents)


def _at_position(expr: Expr, position: int) -> Expr:
    return rewritten(expr, {member: member.at(position) for member in loose_elements(expr)})
