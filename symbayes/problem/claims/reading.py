"""Reads a `check` or `refute` into claims: one for each link of a chain."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sympy import Basic, Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import TRUE, AnyOf, Equal, InRange, conjuncts
from symbayes.algebra.nodes import Element, by_name, contains, symbols_of
from symbayes.algebra.queries import DensityOf, subject
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import Answered, Exp, Fraction, Named, Vector, plain, rewritten, substitute
from symbayes.derive.context import Context
from symbayes.derive.laws.densities import unnormalised_carrier
from symbayes.derive.laws.distribution import law_or_improper_prior, value_symbol
from symbayes.errors import DoesNotExist, InputError
from symbayes.families import families_named
from symbayes.families.family import Family
from symbayes.model.laws import Law, UnspecifiedLaw
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement, unbracketed
from symbayes.problem.claims.constants import IN_LOGS
from symbayes.problem.claims.variables import Way, ways_to_vary
from symbayes.problem.questions.calls import Asked, Asking
from symbayes.problem.reading.distributions import DistributionReader
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.verify.claims import Claim, LawClaim, Link, ProperClaim

_FORMS = "a claim is like `A = B`, `A ≈ 0.25`, `A ∝ B`, `A < B`, `theta | y ~ Beta(a, b)` or `proper(theta | y)`"

_JOINT_FAMILIES = ("NormalInverseGamma", "NormalGamma", "NormalInverseWishart", "NormalWishart")


class ReadClaim(NamedTuple):
    """A claim with the nodes of its sides. `asked` is the subject of a `~`, and `otherwise` a second reading."""

    claim: Claim
    sides: tuple[Node, ...]
    asked: Asked | None = None
    otherwise: Claim | None = None


def read_claims(node: Node, lowering: ScopeLowering) -> list[ReadClaim]:
    asking = lowering.asking
    assert asking is not None
    node = unbracketed(node)
    if isinstance(node, tree.Binary) and node.operator == "and":
        return read_claims(node.left, lowering) + read_claims(node.right, lowering)
    if isinstance(node, tree.Distributed):
        return [_distributed(node, lowering, asking)]
    if isinstance(node, tree.Call) and node.name == "proper" and node.arguments:
        inner = tree.Given(node.arguments, node.conditions, node.span)
        return [ReadClaim(ProperClaim(asking.subject(inner, lowering).node), (node,))]
    if chain := tree.as_relation(node):
        return list(_links(chain, lowering, asking.context))
    raise InputError(f"this is not a claim: {_FORMS}; for an answer use `derive`", span=node.span)


def read_ranges(statement: Statement, lowering: ScopeLowering) -> list[Expr]:
    """The conditions after a claim, as in `for x > 0`. One on a letter that only sums run over says nothing."""
    assert lowering.asking is not None
    scope, assumed = lowering.scope, lowering.asking.context.model.assumptions
    positions = {str(test.args[0]) for test in assumed if isinstance(test, InRange)}
    found: list[Expr] = []
    for node in statement.ranges:
        letter = getattr(node.left, "name", "") if isinstance(node, tree.Binary) else ""
        if not scope.is_letter(letter) or letter in scope.hidden or letter in positions:
            found += map(_as_range, conjuncts(plain(lowering.condition(node))))
    return found


def _as_range(test: Expr) -> Expr:
    """`x in [0, 1, 2]` as `x in 0..2`."""
    if not (isinstance(test, AnyOf) and test.args and all(isinstance(part, Equal) for part in test.args)):
        return test
    name, values = test.args[0].left, sorted({part.right for part in test.args if part.right.is_Integer})
    if len(values) != len(test.args) or values[-1] - values[0] >= len(values) or any(p.left != name for p in test.args):
        raise InputError("a claim is not checked for a list of values; give each one in turn with `given`")
    return InRange(name, values[0], values[-1])


def _distributed(node: tree.Distributed, lowering: ScopeLowering, asking: Asking) -> ReadClaim:
    asked, right = asking.subject(node.subject, lowering), node.distribution
    if not asked.context.unknown_in(plain(asked.quantity), asked.conditions):
        raise InputError("{} is among its own conditions, so it is not random", asked.quantity, span=node.subject.span)
    law, sides = asked.law().law, (node.subject, right)
    if isinstance(asked.quantity, Tuple) and law.shape:  # entries in round brackets count as a vector
        asked = asked._replace(quantity=Vector(*asked.quantity.args))
    if isinstance(right, tree.Name) and (families := families_named(right.name)):
        return ReadClaim(LawClaim(asked.node, law, families=families), sides, asked)
    if isinstance(right, tree.Name) and law.family and right.name.lower() == law.family.lower():
        return ReadClaim(LawClaim(asked.node, law, law), sides, asked)  # a joint law, a mixture or a table
    if isinstance(right, tree.Name) and isinstance(law.variable, Tuple) and right.name in _JOINT_FAMILIES:
        joint = type(right.name, (Family,), {"name": right.name})()
        return ReadClaim(LawClaim(asked.node, law, families=[joint]), sides, asked)
    reader = DistributionReader(law.variable, lowering, lowering.scope.conventions, asking.context.all_facts())
    reader.is_claimed = True
    claimed = reader.law(right)
    if not claimed.shape:
        _refuse_whole_samples(claimed.density_everywhere(), right)
    if law.variable in reader.mentioned | claimed.symbols:
        return ReadClaim(LawClaim(asked.node, law, claimed, is_circular=True), sides, asked)
    return ReadClaim(
        LawClaim(asked.node, law, claimed, tuple(reader.widest), totals=tuple(reader.totals)), sides, asked
    )


def _links(chain: tree.Compare, lowering: ScopeLowering, context: Context) -> Iterator[ReadClaim]:
    nodes, slacks = zip(*map(_without_slack, chain.operands), strict=True)
    sides = [lowering.lower(node) for node in nodes]
    for side, node in zip(sides, nodes, strict=True):
        _refuse_whole_samples(side, node)
    densities = [list(_densities(side)) for side in sides]
    laws = {density: _law(density, context) for found in densities for density in found}
    is_ratio = {"∝", IN_LOGS} & {*chain.operators}
    ways = ways_to_vary(sides, densities, nodes, IN_LOGS in chain.operators, context) if is_ratio else [Way()]
    lowered = [None if slack is None else lowering.lower(slack) for slack in slacks]
    readings = (list(_read_in(way, chain, sides, lowered, laws, context)) for way in ways)
    for position, (link, *others) in enumerate(zip(*readings, strict=True)):
        yield ReadClaim(link, nodes[position : position + 2], None, next((o for o in others if o != link), None))


def _read_in(
    way: Way,
    chain: tree.Compare,
    sides: list[Expr],
    slacks: list[Expr | None],
    laws: dict[DensityOf, Law | None],
    context: Context,
) -> Iterator[Link]:
    varying = way.variables
    where = tuple(dict.fromkeys(_supports(laws, varying, context)))
    if meanings := _tied_arguments(laws, sides, context):
        sides, where = (
            [_with_meanings(side, meanings) for side in sides],
            tuple(plain(rewritten(t, meanings)) for t in where),
        )
        varying = tuple(dict.fromkeys(x for name in varying for x in context.model.random_in(meanings.get(name, name))))
    for position, operator in enumerate(chain.operators):
        left, right, slack = sides[position], sides[position + 1], slacks[position + 1]
        in_logs = operator == IN_LOGS
        left, operator, right = (Exp(left), "∝", Exp(right)) if in_logs else (left, operator, right)
        if slack is not None and operator != "≈":
            raise InputError("a slack goes with ≈, as in `A ≈ 0.42 +- 0.01`", span=chain.operands[position + 1].span)
        for side in (left, right):
            if operator != "∝" and (improper := _improper_in(side, laws)) is not None:
                if not varying:
                    raise DoesNotExist("{} is improper, so it exists only up to a constant: write ∝", improper)
                operator = "∝"
        link = Link(left, operator, right, varying if operator == "∝" else (), where, slack)
        if operator == "∝":
            link = link._replace(in_logs=in_logs, names_varying=way.is_named)
        yield link


def _tied_arguments(densities: Iterable[DensityOf], sides: list[Expr], context: Context) -> dict[Basic, Expr]:
    """In `p(log θ) ∝ θ` the density's argument is no symbol of its own, as the claim has `θ` too."""
    names = frozenset().union(*(symbols_of(plain(side)) for side in sides))
    meanings: dict[Basic, Expr] = {}
    for density in densities:
        quantity, at = plain(density.points[0].variable), density.points[0].value
        is_own_letter = not quantity.is_symbol and at == value_symbol(density.points[0].variable, context)
        if is_own_letter and names.intersection(context.unknown_in(quantity, density.conditions)):
            meanings[at] = density.points[0].variable
    return meanings


def _with_meanings(expr: Basic, meanings: dict[Basic, Expr]) -> Expr:
    if (
        isinstance(expr, Answered)
        and isinstance(query := expr.args[1], DensityOf)
        and query.points[0].value in meanings
    ):
        return Named(rewritten(expr.args[0], meanings), "p", subject(query.points[0].variable, query.conditions))
    if not contains(expr, Answered):
        return rewritten(expr, meanings)
    return expr if isinstance(expr, Answered) else expr.func(*(_with_meanings(arg, meanings) for arg in expr.args))


def _refuse_whole_samples(expr: Expr, node: Node) -> None:
    if not plain(expr).is_Matrix and (whole := sorted(loose_elements(plain(expr)), key=by_name)):
        name = whole[0].name
        raise InputError(f"{name} is a whole sample: write sum({name}), mean({name}) or {name}[1]", span=node.span)


def _without_slack(node: Node) -> tuple[Node, Node | None]:
    return (node.left, node.right) if isinstance(node, tree.Binary) and node.operator == "+-" else (node, None)


def _densities(expr: Basic) -> Iterator[DensityOf]:
    """Those that stand outside any integral or other query."""
    if isinstance(expr, Answered):
        yield from [expr.args[1]] if isinstance(expr.args[1], DensityOf) else []
    else:
        for arg in expr.args[:1] if isinstance(expr, Named) else expr.args:
            yield from _densities(arg)


def _law(density: DensityOf, context: Context) -> Law | None:
    """Of one variable; the range of several, or of a sample, is already in the model."""
    (point, *others), model = density.points, context.model
    if others and not density.conditions.args and unnormalised_carrier([p.variable for p in density.points], model):
        return Law(point.variable, model.law_of(point.variable).support, S.One, normalised=False)
    if others or isinstance(plain(point.variable), Element) or model.is_unspecified:
        return None
    if any(model.owner(name) not in model.variables for name in density.conditions.observed if name.is_symbol):
        return None  # a statistic with a letter of its own, which only its query's model has
    return law_or_improper_prior(point.variable, density.conditions, context.averaging(density.conditions)).law


def _supports(laws: dict[DensityOf, Law | None], varying: tuple[Symbol, ...], context: Context) -> Iterator[Expr]:
    for density, law in laws.items():
        at = density.points[0].value
        if law is None or law.atoms or law.shape or isinstance(law, UnspecifiedLaw) or not at.is_symbol:
            continue
        is_own = at == density.points[0].variable or at == law.variable
        inside = substitute(plain(law.support.condition(law.variable)), {law.variable: at})
        if is_own and (at in varying or at not in context.data.symbols) and inside != TRUE:
            yield inside


def _improper_in(side: Expr, laws: dict[DensityOf, Law | None]) -> Expr | None:
    """Its constant cancels only in a fraction that has it above and below."""
    for density in _densities(side):
        law = laws[density]
        if law and not law.normalised and not (isinstance(side, Fraction) and all(p.has(density) for p in side.args)):
            return density
    return None
