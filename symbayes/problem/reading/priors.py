"""Reads `conjugate`, `jeffreys`, `maxent` and `fit`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from sympy import Expr, Mul, S, Symbol

from symbayes.algebra.conditions import AtLeast, Follows, Greater, Indicator, InRange, conjuncts
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Element, by_name, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, DeviationOf, MeanOf, ProbabilityOf, VarianceOf
from symbayes.algebra.written import plain
from symbayes.derive.context import nothing_to_show, saying
from symbayes.derive.engine import Engine
from symbayes.derive.laws import priors
from symbayes.derive.laws.priors import Prior
from symbayes.errors import CannotDerive, InputError
from symbayes.families.family import Member
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, UnspecifiedLaw
from symbayes.model.model import Model, Variable
from symbayes.notation import tree
from symbayes.notation.tree import named_arguments
from symbayes.notation.vocabulary import Convention
from symbayes.problem.questions.calls import Asking
from symbayes.problem.reading.distributions import chosen_variant, signatures
from symbayes.problem.reading.lines import FROM_LIKELIHOOD, names_in, variants_of

if TYPE_CHECKING:
    from symbayes.problem.reading.declarations import DeclarationReader

_LETTERS = {
    "shape": "a",
    **dict.fromkeys(("rate", "scale"), "b"),
    **dict.fromkeys(("mean", "location", "meanlog", "minimum", "lower"), "m"),
    **dict.fromkeys(("var", "varlog", "s2"), "v"),
    **dict.fromkeys(("maximum", "upper", "concentration", "power"), "c"),
    "df": "nu",
}


def derived_prior(call: tree.Call, reader: DeclarationReader) -> Law:
    namer = _Namer(reader, visible=call.name == "conjugate")
    derive = _from_likelihood if call.name in FROM_LIKELIHOOD else _maxent if call.name == "maxent" else _fit
    prior = derive(call, reader, namer)
    reader.need(*prior.needs)
    reader.origin = prior.explain
    return prior.law


class _Namer:
    """Letters for a prior's parameters. Those of a conjugate prior are `visible`: later lines may give them values."""

    def __init__(self, reader: DeclarationReader, visible: bool) -> None:
        self.scope, self.visible = reader.builder.scope, visible
        self.made: list[Symbol] = []
        lines = self.scope.model_lines()
        self.taken = {name for line in lines for name in names_in(*line.items, *line.ranges)}
        self.taken |= {name for name, owner in self.scope.invented.items() if owner != reader.x.name}
        self.owner = reader.x.name
        self.taken |= set() if visible else {*self.scope.known}

    def __call__(self, parameter: str) -> Symbol:
        letter = _LETTERS.get(parameter, parameter)
        name = next(n for n in (letter, *(f"{letter}{k}" for k in range(len(self.taken) + 1))) if n not in self.taken)
        self.taken.add(name)
        if self.visible:
            self.scope.known[name], self.scope.invented[name] = None, self.owner
            self.scope.bare.add(name)
        self.made.append(symbol(name))
        return self.made[-1]


def _from_likelihood(call: tree.Call, reader: DeclarationReader, namer: _Namer) -> Prior:
    builder, theta = reader.builder, reader.x
    name = getattr(call.arguments[0], "name", "") if len(call.arguments) == 1 else ""
    reader.lowering.used.add(name)
    if name not in builder.scope.declarations or name in reader.declaration.names:
        raise InputError(f"write {call.name}(x), where x is the variable whose distribution depends on {theta.name}")
    stated = reader.support(theta)[0] if reader.declaration.ranges else None
    facts = reader.facts.within(theta, stated) if stated else reader.facts
    data_reader = type(reader)(builder.scope.declarations[name], builder, facts)
    data_reader.awaits_prior = True
    data = data_reader.law()
    reader.lowering.used |= data_reader.lowering.used
    for unused in (parameter for parameter in reader.symbols if parameter not in data.symbols):
        raise InputError(f"the distribution of {name} does not depend on {unused.name}")
    usual = [part for whole in data_reader.usual for part in conjuncts(whole)]
    facts = facts.also(*(part for part in usual if symbols_of(part).isdisjoint(reader.symbols)))
    facts = facts.also(*_exposures(data, theta, facts))
    size = data_reader.lowering.size_of(data.variable) if name in builder.scope.axes else None
    if len(reader.symbols) > 1:
        return _joint_jeffreys(data, size, facts, reader)
    if theta.is_Matrix:
        from symbayes.derive.laws.array_priors import array_conjugate, array_jeffreys

        if call.name == "conjugate":
            return array_conjugate(theta, data, facts, _Namer(reader, visible=False))
        return array_jeffreys(theta, data, size, facts)
    support = stated or priors.allowed_range(theta, data, facts)
    if call.name == "conjugate":
        return priors.conjugate(theta, data, support, facts, namer)
    parents = sorted(data.symbols & builder.random_symbols(), key=by_name)
    return priors.jeffreys(
        theta, data, size, parents, support, facts.also(*[InRange(size, S.One, S.Infinity)] if size else [])
    )


def _exposures(data: Law, theta: Symbol, facts: Facts) -> Iterator[Expr]:
    """What multiplies the parameter in a positive rate, as in `Poisson(N[i] lambda)`, is positive itself."""
    for need in (part for whole in (data.member.conditions if data.member else ()) for part in conjuncts(plain(whole))):
        if isinstance(need, Greater | AtLeast) and need.right == 0 and theta in Mul.make_args(need.left):
            yield from (
                Greater(it, S.Zero)
                for it in Mul.make_args(need.left)
                if isinstance(it, Element) and facts.side(it) is None
            )


def _joint_jeffreys(data: Law, size: Expr | None, facts: Facts, reader: DeclarationReader) -> Prior:
    from symbayes.derive.laws.array_priors import joint_jeffreys

    if any(name.is_Matrix for name in reader.symbols):
        raise CannotDerive("Jeffreys' joint prior is derived for several numbers, or for one vector or matrix")
    for name in reader.symbols:
        stated = reader.support(name)[0]
        reader.derived_ranges[name] = priors.allowed_range(name, data, facts) if stated == Support() else stated
    facts = facts.also(*[InRange(size, S.One, S.Infinity)] if size else [])
    return joint_jeffreys(reader.derived_ranges, data, size, facts)


def _maxent(call: tree.Call, reader: DeclarationReader, namer: _Namer) -> Prior:
    theta, support = reader.x, reader.support(reader.x)[0]
    asking = _asking(UnspecifiedLaw(theta, support._replace(discrete=False), NO_CONDITIONS, None), [], reader)
    _constraints(call.arguments, asking, reader)
    functions: dict[Expr, None] = {}
    for query in asking.record.replies:
        if not isinstance(query, MeanOf | VarianceOf | DeviationOf | ProbabilityOf):
            raise InputError("maxent takes constraints on means, variances and probabilities")
        body = plain(query.body)
        if theta not in symbols_of(body):
            raise InputError("a constraint of maxent is about {}, which {} does not have", theta, query)
        parts = (
            [Indicator(body)]
            if isinstance(query, ProbabilityOf)
            else [body]
            if isinstance(query, MeanOf)
            else [body, body**2]
        )
        functions.update(dict.fromkeys(parts))
    if functions and support.is_bounded:  # the limit in which every multiplier is zero has another formula
        flat = priors.maxent_form(theta, [], support, reader.facts, namer)
        met = _constraints(call.arguments, _asking(flat.law, flat.needs, reader), reader)
        if all(reader.facts.sign(plain(left) - plain(right)) == 0 for left, right in met):
            return flat._replace(
                explain=saying("The uniform distribution has the largest entropy of all, and it meets the constraints.")
            )
    general = priors.maxent_form(theta, list(functions), support, reader.facts, namer)
    return _met(general, call.arguments, reader, namer)


def _fit(call: tree.Call, reader: DeclarationReader, namer: _Namer) -> Prior:
    first, *rest = call.arguments or (call,)
    if not isinstance(first, tree.Name | tree.Call) or first is call:
        raise InputError("write the family first, as in fit(Beta, E[theta] = 0.3, SD[theta] = 0.1)")
    variants = variants_of(first)
    named = named_arguments([*getattr(first, "arguments", ()), *rest])
    rest = [node for node in rest if tree.as_named(node) is None]
    family = chosen_variant(
        variants, named, reader.declaration.conventions.get(variants[0].name, Convention((), {})), call
    )
    form = next((form for form in family.forms if set(named) <= set(form.names)), None)
    if form is None:
        raise InputError(f"{family.name} has no such arguments: write {signatures([family])}")
    member = Member(family, [reader.lowering.operand(named[n]) if n in named else namer(n) for n in form.names], form)
    law: Law = MemberLaw(reader.x, member)
    if reader.declaration.ranges:
        reader.facts = reader.facts.also(*member.conditions)
        law = reader.truncated(law, [plain(reader.lowering.condition(node)) for node in reader.declaration.ranges])
    explain = saying("Let {}.", Follows(reader.x, law.written())) if law.family else nothing_to_show
    return _met(Prior(law, member.conditions, explain), rest, reader, namer)


def _met(general: Prior, nodes: Sequence[tree.Node], reader: DeclarationReader, namer: _Namer) -> Prior:
    asking = _asking(general.law, general.needs, reader)
    constraints = _constraints(nodes, asking, reader)
    general = general._replace(needs=[*general.needs, *asking.context.provided])
    return priors.meeting(general, namer.made, constraints, reader.facts)


def _asking(law: Law, needs: list[Expr], reader: DeclarationReader) -> Asking:
    model = Model([Variable(law.variable, law, frozenset())], [*reader.facts.conditions, *needs])
    return Asking(Engine(model, Data()))


def _constraints(nodes: Sequence[tree.Node], asking: Asking, reader: DeclarationReader) -> list[tuple[Expr, Expr]]:
    lowering, constraints = reader.lowering.asking_within(asking), []
    for node in nodes:
        sides = tree.as_assignment(node)
        if sides is None:
            raise InputError("a constraint is an equation, such as E[theta] = 0.3", span=node.span)
        constraints.append((lowering.scalar(sides[0]), lowering.scalar(sides[1])))
    return constraints
