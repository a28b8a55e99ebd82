"""Reads what stands after the bar of a query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sympy import Abs, Expr, S, Symbol, Tuple, ceiling, floor

from symbayes.algebra.conditions import (
    FALSE,
    AllOf,
    AnyOf,
    AtMost,
    Condition,
    Equal,
    Extreme,
    Greater,
    InRange,
    Less,
    conjuncts,
)
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import At, Element, Label, contains, has_arrays, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions, Event, Observed, Others, Part, Quoted, Rest, Slice, observed
from symbayes.algebra.rational import Ring, linear_in
from symbayes.algebra.samples import Aggregate, SampleMax, SampleMin, Total, ends_of, has_indices, loose_elements
from symbayes.algebra.written import Answered, plain, substitute
from symbayes.derive.context import Context
from symbayes.derive.laws.transformation import stretches
from symbayes.errors import CannotDerive, InputError, suggestion
from symbayes.kernels.inversion import invert
from symbayes.kernels.products import indicator
from symbayes.kernels.regions import regions
from symbayes.model.model import Model
from symbayes.notation import tree
from symbayes.notation.tree import Node, as_named
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import names_in
from symbayes.problem.reading.members import all_but_one

_KINDS = "a condition is a variable, a value such as y = 2, or an event such as y < 3"


def read_conditions(
    nodes: Sequence[Node], about: Sequence[Node], lowering: ScopeLowering, context: Context
) -> Conditions:
    """`about` is what stands before the bar. Where that has a member like `x[i]`, a condition may have one too."""
    parts: list[Expr] = []
    for node in nodes:
        if isinstance(node, tree.Name) and node.name == "rest" and not lowering.scope.is_in_model("rest"):
            if len(nodes) > 1:
                raise InputError("rest is everything else, so it stands alone after the bar", span=node.span)
            return rest_of(Tuple(*(plain(lowering.lower_any(part)) for part in about)), context.model)
        if others := all_but_one(node, lowering):
            parts += [others] if others.variable in context.model.variables else []
            continue
        lowered = with_parameter_value(node, lowering)
        if (
            lowering.is_general_member(node)
            and context.model.random_in(lowered)
            and not {*names_in(*about)} & {*names_in(*tree.children(node))} - {getattr(node, "name", "")}
        ):
            raise InputError("a condition is the whole sample, or one member such as x[1]", span=node.span)
        try:
            parts += conditions_in(lowered, node, lowering, context)
        except InputError as error:
            error.span = error.span or node.span
            raise
    parts = list(dict.fromkeys(_as_whole(part, context.model) for part in (*parts, *_members_apart(parts, context))))
    names = [part.variable for part in parts if isinstance(part, Observed)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError("{} stands twice among the conditions, with two values", repeated[0], span=nodes[-1].span)
    for name in names:
        size = context.model.variables[name].size if name in context.model.variables else None
        if size is not None and (unknown := [n for n in context.model.random_in(size) if n not in names]):
            raise InputError(f"the sample {name.name} shows its own size, so put {unknown[0].name} after the bar too")
    conditions: Conditions = Conditions(*parts)
    return conditions


def rest_of(about: Expr, model: Model) -> Conditions:
    """Every other random variable, and every other member."""
    own = model.random_in(about)
    members = [name for name in own if name not in model.variables]
    if len({name.sample for name in members}) < len(members):
        raise CannotDerive("rest goes with one member of a sample at a time")
    others = model.variables.keys() - set(map(model.owner, own))
    known = [observed(name) for name in model.variables if name in others]
    conditions: Conditions = Conditions(Rest(), *known, *(Others(Quoted(name)) for name in members))
    return conditions


def _members_apart(parts: Sequence[Expr], context: Context) -> Iterator[Expr]:
    """A member with a line of its own belongs to its sample, and to a part that takes it in."""
    for name in filter(context.model.is_member, context.model.variables):
        own = (part for part in parts if isinstance(part, Part) and part.variable == name.sample)
        if observed(name.sample) in parts or any(context.facts().holds(part.holds_at(*name.indices)) for part in own):
            yield observed(name)


def _as_whole(part: Expr, model: Model) -> Expr:
    """A part that leaves out no member of its sample's line is that variable."""
    if isinstance(part, Slice):
        first, last = ends_of(model.variables[part.variable].plates[0])
        is_whole = part.args[1].is_Integer and part.args[1] <= first and part.args[2] == last
    else:
        is_whole = isinstance(part, Others) and part.member in model.variables
    return observed(part.variable) if is_whole else part


def with_parameter_value(node: Node, lowering: ScopeLowering) -> Expr:
    """In `let L(theta) = p(y | theta)`, the condition is the variable theta at the value that L is called with."""
    scope = lowering.scope
    named = as_named(node)
    name = named[0] if named else node.name if isinstance(node, tree.Name) else ""
    if name in scope.axes and named and isinstance(named[1], tree.Listing):
        if name not in scope.givens or scope.givens[name].value != named[1]:
            raise InputError(f"give a sample its values with `given {name} = [...]`", span=node.span)
        return lowering.variable(name)
    if named and isinstance(named[1], tree.Listing) and scope.is_random(name) and name not in scope.arrays:
        raise InputError(f"{name} is one number; a sample is declared like `{name}[i] ~ ... for i in 1..n`")
    if name not in lowering.local or not scope.is_random(name):
        return lowering.lower_any(node)
    variable = ScopeLowering(scope, "").lower(tree.Name(name, node.span))
    value = lowering.lower(named[1]) if named else lowering.local[name]
    return variable if plain(value) == plain(variable) else Equal(variable, value)


def refuse_fractional_ranges(question: Expr, context: Context) -> None:
    """`x in 1..3` means 1, 2 or 3, so it is no event for a quantity that may lie between them."""
    if not contains(question, InRange):
        return
    facts, model = context.all_facts(), context.model

    def is_whole(value: Expr) -> bool:
        if facts.is_whole(value) or isinstance(value, floor | ceiling):
            return True
        if value.is_symbol and model.random_in(value):
            law = model.law_of(value)
            return law.is_discrete and all(plain(point).is_Integer for point, _ in law.atoms)
        is_power = value.is_Pow and value.exp.is_Integer and value.exp > 0
        is_closed = value.is_Add or value.is_Mul or is_power or isinstance(value, Abs | Extreme)
        if isinstance(value, Total | SampleMax | SampleMin):
            return is_whole(value.body)
        return bool(has_arrays(value) or is_closed and all(map(is_whole, value.args)))

    for value, lower, upper in (node.args for node in subexpressions(question) if isinstance(node, InRange)):
        if model.random_in(plain(value)) and not is_whole(plain(value)):
            between = AllOf(AtMost(lower, value), AtMost(value, upper))
            raise InputError("{} need not be a whole number, as `in` asks; for the interval write {}", value, between)


def provide_possible(equation: Expr, lowering: ScopeLowering, context: Context, only_discrete: bool = False) -> Context:
    """In `y = k`, a letter stands for a value that the variable can take; the context returned assumes so."""
    model = context.model
    name, value = map(plain, equation.args) if isinstance(equation, Equal) else (equation, equation)
    if not (name.is_symbol and value.is_symbol and model.random_in(Tuple(name, value)) == [name] and name != value):
        return context
    if value.name in lowering.ranging:
        return context
    law = model.variables[model.owner(name)].law
    if law.shape or law.atoms or value in context.data.symbols or only_discrete and not law.is_discrete:
        return context
    parts = law.range_conditions() if model.random_in(law.possible()) != [law.variable] else [law.possible()]
    conditions = [substitute(plain(part), {law.variable: value}) for part in parts]
    needs = [c for c in conditions if not model.random_in(c) and not context.facts().holds(c)]
    context.provide(needs)
    return context.with_(model.assuming(*needs)) if needs else context


def as_variable(expr: Expr, model: Model) -> Symbol | None:
    """The random variable that an expression names; the root of a declared square names the square."""
    name = expr.base if expr.is_Pow and expr.exp * 2 == 1 and getattr(expr.base, "name", "").endswith("^2") else expr
    return name if (name.is_symbol or hasattr(name, "whole")) and model.owner(name) in model.variables else None


def needs_own_variable(event: Expr, context: Context) -> bool:
    """An event about a whole sample, or an equation that continuous variables meet with probability zero."""
    if contains(event, Aggregate):
        return True
    model = context.model
    is_in_numbers = not any(map(model.is_array, model.random_in(event))) and not has_indices(event)
    return isinstance(event, Equal) and is_in_numbers and _is_null(event, context)


def _is_null(condition: Expr, context: Context) -> bool:
    """Whether no range of the continuous variables meets it, nor any point mass that they have."""
    model, facts = context.model, context.facts()
    continuous = [name for name in model.random_in(condition) if not model.law_of(name).is_discrete]
    if not continuous:
        return facts.holds(condition) is False

    def ways_to_meet_it(x: Symbol) -> Iterator[Expr]:
        yield from (AllOf(*part.conditions) for part in regions(indicator(condition), x, Support(), facts))
        yield from (substitute(condition, {x: plain(point)}) for point, _ in model.law_of(x).atoms)

    return any(all(_is_null(way.reduced(), context) for way in ways_to_meet_it(x)) for x in reversed(continuous))


def conditions_in(lowered: Expr, node: Node, lowering: ScopeLowering, context: Context) -> list[Expr]:
    parts = lowered if isinstance(lowered, Tuple) else _separated(lowered)
    return [condition for part in parts for condition in _condition(part, node, lowering, context)]


def _separated(expr: Expr) -> list[Expr]:
    """`y = 2 and z = 3` is two conditions."""
    has_value = isinstance(expr, AllOf) and any(isinstance(part, Equal) for part in conjuncts(expr))
    return conjuncts(expr) if has_value else [expr]


def _condition(expr: Expr, node: Node, lowering: ScopeLowering, context: Context) -> list[Expr]:
    model, meaning = context.model, plain(expr)
    if isinstance(expr, Slice):
        return [expr] if expr.variable in model.variables else []
    if isinstance(meaning, At) and model.random_in(meaning):
        return [observed(meaning)] if model.owner(meaning) in model.variables else []
    random = model.random_in(meaning)
    if isinstance(expr, Equal) and contains(expr.right, Answered) and type(name := plain(expr.left)) is Symbol:
        is_estimate = name in model.variables and name not in symbols_of(plain(expr.right))
        if is_estimate:  # which is put in as if it were known
            return [observed(name, plain(expr.right))]
    if samples := [name for name in random if isinstance(name, Element) and contains(meaning, Aggregate)]:
        if isinstance(expr, Condition) and not loose_elements(meaning):
            return [Event(meaning, *random)]
        advice = f"give it a value, as in `| sum({samples[0].name}) = 4`, or condition on {samples[0].name}"
        raise InputError(f"a statistic alone is not a condition: {advice}")
    if isinstance(expr, Equal) and len(random) == 1 and (found := _observation(expr, random[0], lowering, context)):
        return [found]
    if isinstance(expr, Condition):
        if meaning == FALSE:
            raise InputError("this condition is impossible: it never holds")
        if whole := [name for name in random if name in loose_elements(meaning)]:
            name = whole[0].name
            advice = f"an event is of one member, like {name}[1], or of all, like min({name}) > c"
            raise InputError(f"{name} is a whole sample: {advice}")
        is_of_vectors = any(model.is_array(name) and not model.law_of(name).is_discrete for name in random)
        if is_of_vectors and contains(meaning, Equal) and not contains(meaning, (Extreme, floor, ceiling)):
            raise CannotDerive(
                "{} has probability zero; of a vector, such a condition is an entry, like x[2] = 1", meaning
            )
        context.provide_whole(meaning)
        return [Event(meaning, *random)] if random else []
    if lowering.non_number(expr) not in ("", "a label"):
        raise InputError(_KINDS)
    if (name := as_variable(meaning, model)) is not None:
        return [observed(name)]
    if len(random) == 1 and _line(meaning, random[0]):
        return [observed(random[0])]
    is_name = isinstance(node, tree.Name | tree.Group) or bool(symbols_of(meaning))
    if random or not is_name:
        raise InputError(_KINDS)
    if isinstance(node, tree.Name) and node.name not in lowering.local and not lowering.scope.is_in_model(node.name):
        advice = suggestion(node.name, lowering.scope.declarations) or ": declare it with ~"
        raise InputError(f"no line of the model has {node.name}{advice}")
    return []  # a fixed parameter changes nothing


def _observation(equation: Equal, x: Symbol, lowering: ScopeLowering, context: Context) -> Expr | None:
    """`y = 2`, also where it is written `2 = y` or `10 - y = 8`."""
    left, right = plain(equation.left), plain(equation.right)
    if context.model.random_in(right):
        left, right = right, left
    if context.model.random_in(right):
        return None
    if isinstance(x, Element):
        raise InputError(f"{x.name} is a sample: give it a list, as in `{x.name} = [3, 1, 4]`")
    if (name := as_variable(left, context.model)) is None:
        line = None if has_arrays(left) or isinstance(right, Label) else _line(left, x)
        return observed(x, (right - line[1]) / line[0]) if line else _inverted(left, right, x, context)
    if bool(name.is_Matrix) != bool(right.is_Matrix):
        raise InputError("{} and its value must both be numbers, or both be vectors or matrices", name)
    if name != left and context.all_facts().sign(right) == -1:
        raise InputError("{} is the root of a square, so it cannot be negative", equation.left)
    provide_possible(equation, lowering, context)
    return observed(name, right if name == left else right**2)


def _inverted(g: Expr, value: Expr, x: Symbol, context: Context) -> Expr | None:
    """`exp(z) = 2` is an observation of `z`, and so is `min(z, 4) = 2`: just one value of it meets the equation."""
    law = context.model.law_of(x)
    if law.is_discrete:
        return None
    lower, upper = (
        free if law.shape or context.model.random_in(end) else plain(end)
        for end, free in zip(law.support[:2], Support()[:2], strict=True)
    )
    if law.shape:
        entries = {node for node in subexpressions(g) if getattr(node, "whole", None) == x}
        if len(entries) != 1:
            return None
        lower, upper = (S.Zero, S.One) if x.space == "simplex" else (lower, upper)
        x = entries.pop()
    own, found = symbol("own value"), []
    if has_arrays(g := substitute(g, {x: own})):
        return None
    facts = context.facts()
    try:
        parts = list(stretches(g, own, Support(lower, upper), facts))
    except CannotDerive:
        return None
    for piece, part in parts:
        inverse = invert(piece, own, part, inside := facts.within(own, part)) if own in symbols_of(piece) else None
        span = (inverse.lower, inverse.upper) if inverse else (piece, piece)
        if inverse and inside.holds(Support(*span).condition(value)):
            found.append(inside.tidy(inverse.undo(value)))
        elif not facts.holds(AnyOf(Less(value, span[0]), Greater(value, span[1]))):
            return None
    return observed(x, found[0]) if len(found) == 1 else None


def _line(expr: Expr, x: Symbol) -> tuple[Expr, Expr] | None:
    """The slope and the rest, if the expression tells as much as the variable does."""
    if has_arrays(expr) or isinstance(x, Element):
        return None
    if [generator for generator in Ring(expr).generators if x in symbols_of(generator)] != [x]:
        return None
    line = linear_in(expr, x)
    return line if line and line[0] != 0 else None
