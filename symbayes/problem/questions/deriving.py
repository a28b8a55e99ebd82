"""Tells what kind of answer a `derive` asks for, among them an algorithm or a form."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sympy import Expr, Mul, Tuple

from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import DensityOf
from symbayes.algebra.written import Answered, plain
from symbayes.derive.working.conclusion import state_conditions
from symbayes.errors import InputError
from symbayes.model.ledger import Ledger
from symbayes.model.working import Sentence, Working
from symbayes.notation import tree
from symbayes.notation.tree import Node, unbracketed
from symbayes.problem.questions.calls import QueryCall
from symbayes.problem.questions.derivation import Derivation, LikelihoodDerivation
from symbayes.problem.questions.law_derivation import DistributionDerivation, PartDerivation
from symbayes.problem.reading.expressions import ScopeLowering

if TYPE_CHECKING:
    from symbayes.problem.questions.factors import Approximation


def derivation(node: Node, lowering: ScopeLowering) -> Derivation:
    """A subject gives its distribution; so does a formula in random variables that have no given value."""
    asking = lowering.asking
    assert asking is not None
    node = unbracketed(node)
    node = lowering.named_subject(node) or node
    if isinstance(node, tree.Group) and _is_derived_joint_prior(node, lowering):
        node = tree.Call("p", node.items, (), False, node.span)
    definition = lowering.scope.definitions.get(node.name) if isinstance(node, tree.Name) else None
    call = tree.placed(definition.body, node.span) if definition else node
    if isinstance(call, tree.Call) and _is_algorithm(call, lowering):
        factors, read = asking.approximation(node, lowering), QueryCall(call, lowering, asking)
        return FormDerivation(read) if read.query.form else AlgorithmDerivation(read, factors)
    if lowering.scope.gives_distribution(node):
        return DistributionDerivation(asking.subject(node, lowering), lowering)
    if isinstance(node, tree.Compare | tree.Distributed):
        raise InputError("this is a claim or an event: test it with `check`, or ask for P(...) of it", span=node.span)
    query = lowering.lower(node)
    model, data = asking.context.model, asking.context.data
    random = [] if asking.record.replies else model.random_in(plain(query))
    if random and (plain(query).is_symbol or not data.symbols.issuperset(map(model.owner, random))):
        return DistributionDerivation(asking.subject(node, lowering), lowering)
    if isinstance(query, Answered) and isinstance(query.args[1], DensityOf) and data.summarised:
        parts = {part: symbols_of(data.put_in(part)) for part in Mul.make_args(plain(query))}
        kernel = Mul(*(part for part, names in parts.items() if not names or not names <= data.summarised))
        names = symbols_of(data.put_in(kernel))
        if kernel != plain(query) and names and names.isdisjoint(data.summarised):
            return LikelihoodDerivation(query, kernel, lowering)
    return Derivation(query, lowering)


class _Stated(Derivation):
    """Its result is a statement, which has no number."""

    @cached_property
    def result(self) -> Expr:
        return self.query

    @property
    def value(self) -> Any:
        return None


class AlgorithmDerivation(_Stated):
    parts: Sequence[PartDerivation]

    def __init__(self, call: QueryCall, factors: Approximation | None = None) -> None:
        derive = factors.algorithm if factors else call.query.algorithm
        assert derive is not None
        self.algorithm = derive(call)
        call.refuse_unread_options()
        self.parts = [PartDerivation(step, call.lowering) for step in self.algorithm.steps]
        super().__init__(Tuple(*(part.statement for part in self.parts)), call.lowering)

    @property
    def answer(self) -> Expr:
        return self.query

    @property
    def ask(self) -> Sentence:
        return self.algorithm.ask

    def working(self, shown: Ledger | None = None) -> Working:
        work = Working(shown)
        self.algorithm.close([part.law for part in self.parts], work)
        return work

    def bare_working(self) -> Working:
        return Working()


class FormDerivation(_Stated):
    def __init__(self, call: QueryCall) -> None:
        assert call.query.form is not None
        self.form = call.query.form(call)
        call.refuse_unread_options()
        super().__init__(self.form.written, call.lowering)

    @property
    def ask(self) -> Sentence:
        return self.form.ask

    def working(self, shown: Ledger | None = None) -> Working:
        self.form.explain(work := Working(shown))
        state_conditions(work, self.context)
        return work

    def bare_working(self) -> Working:
        return self.working()


def _is_derived_joint_prior(node: tree.Group, lowering: ScopeLowering) -> bool:
    """It may well be improper, so it is shown as a density up to a constant."""
    names = [getattr(item, "name", "") for item in node.items]
    line = lowering.scope.declarations.get(names[0]) if names[1:] and "p" not in lowering.scope.hidden else None
    return bool(line and line.relation == "~" and sorted(line.names) == sorted(names))


def _is_algorithm(node: tree.Call, lowering: ScopeLowering) -> bool:
    query = lowering.scope.queries.get(node.name)
    return (
        bool(query and (query.algorithm or query.form or query.factors))
        and node.name not in lowering.scope.definitions
        and lowering.is_call(node)
    )
