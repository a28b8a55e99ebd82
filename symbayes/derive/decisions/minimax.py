"""Bounds on the minimax risk: from below by Bayes risks and their limits, from above by any rule's largest risk."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

from sympy import Basic, Expr, S, Symbol, Tuple

from symbayes.algebra.calculus import LimitOf
from symbayes.algebra.conditions import conjuncts
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import symbol, symbols_of
from symbayes.algebra.rational import Ring
from symbayes.algebra.written import filled, plain, substitute
from symbayes.derive.context import Context
from symbayes.derive.formulas.extrema import allowed_values
from symbayes.derive.formulas.optimum import Optimum
from symbayes.derive.laws.priors import conjugate
from symbayes.errors import CannotDerive, InputError
from symbayes.families.family import Member
from symbayes.kernels.equations import exact_solutions
from symbayes.kernels.limits import limit_from
from symbayes.kernels.split import Splitter
from symbayes.model.laws import MemberLaw, TableLaw
from symbayes.model.model import Model, Variable

MAX_FREE = 3  # parameters of the prior


class Bound(NamedTuple):
    """`steps` set the prior's parameters, or send them to an end, in turn. `rule` is what the Bayes rule becomes."""

    steps: Sequence[tuple[Symbol, Expr]]
    is_limit: bool
    value: Expr
    rule: Expr | None

    def of(self, formula: Expr) -> Expr:
        """In written form."""
        if not self.is_limit:
            return filled(formula, dict(self.steps))
        used = [step for step in self.steps if step[0] in symbols_of(formula)]
        return reduce(lambda inner, step: LimitOf(inner, *step), used, formula)


class Priors(Enum):
    """Where a least favourable prior is looked for, in this order."""

    DECLARED = auto()  # its family, in which a parameter that an `assume` line narrows keeps its letter and range
    WIDENED = auto()  # that whole family
    CONJUGATE = auto()
    ENDS = auto()  # half of the mass at each end of a bounded range, or of a gap


def with_free_prior(
    theta: Symbol, ranges: Sequence[Support], data: Sequence[Symbol], fixed: Basic, context: Context, priors: Priors
) -> Context | None:
    """With any of these priors on the same support. None if there are none, apart from those that come before."""
    model = context.model
    made: list[Symbol] = []
    law = model.variables[theta].law
    others = (variable for variable in model.variables.values() if variable.symbol != theta)
    below = (part for variable in others for part in (*variable.law.symbols, *variable.plates))
    used = symbols_of(Tuple(fixed, *below, *law.support[:2], *context.data.symbols, *model.variables))

    def new(name: str = "") -> Symbol:
        taken = context.names_taken(fixed, *made, *model.assumptions)
        made.append(symbol(next(letter for letter in (*"abcrs", "a0", "b0", "c0", "a1", "b1") if letter not in taken)))
        return made[-1]

    needs: list[Expr] = []
    if priors is Priors.ENDS:
        if len(finite := [end for part in ranges for end in part[:2] if end.is_finite is not False]) != 2:
            return None
        law = TableLaw(theta, [(end, S.Half) for end in finite])
    elif ranges[1:]:
        return None  # no family keeps out of the gaps
    elif priors is Priors.CONJUGATE:
        if len(data) != 1 or law.is_discrete or law.atoms:
            return None
        try:
            prior = conjugate(theta, model.variables[data[0]].law, law.support, context.facts(), new)
        except (CannotDerive, InputError):
            return None
        if prior.law.support != law.support or law.member and prior.law.family == law.family:
            return None
        law, needs = prior.law, prior.needs
    elif isinstance(law, MemberLaw):
        widens = priors is Priors.WIDENED
        arguments, ends = [plain(argument) for argument in law.member.arguments], symbols_of(Tuple(*law.support[:2]))
        narrowed = symbols_of(Tuple(*(test for test in model.assumptions if widens and test not in _needs(law))))
        if widens and narrowed.isdisjoint(arguments):
            return None
        for position, argument in enumerate(declared := list(arguments)):
            is_own = argument.is_symbol and argument not in used | narrowed and declared.count(argument) == 1
            trial = [*arguments[:position], symbol("#"), *arguments[position + 1 :]]
            if (
                not (is_own or argument in ends)
                and Member(law.member.family, trial, law.member.form).support == law.support
            ):
                arguments[position] = new()
        law = MemberLaw(theta, Member(law.member.family, arguments, law.member.form))
        needs = _needs(law)
    elif priors is Priors.WIDENED:
        return None
    elif law.member is None and (conjugated := with_free_prior(theta, ranges, data, fixed, context, Priors.CONJUGATE)):
        return conjugated
    variables = [Variable(theta, law, frozenset()) if name == theta else v for name, v in model.variables.items()]
    return context.with_(Model(variables, [*model.assumptions, *needs]))


def _needs(law: MemberLaw) -> list[Expr]:
    return [plain(part) for whole in law.member.conditions for part in conjuncts(whole)]


def in_the_limit(risk: Expr, rule: Expr, free: Sequence[Symbol], context: Context) -> Iterator[Bound]:
    """As the prior's parameters go to the ends of their ranges, one after another."""
    ranges = {name: allowed_values(name, S.Zero, context) for name in free[:MAX_FREE]}
    facts = context.all_facts()

    def further(steps: list[tuple[Symbol, Expr]], value: Expr, limit: Expr | None) -> Iterator[Bound]:
        left = [name for name in ranges if name in symbols_of(Tuple(value, limit or S.Zero))]
        if not left:
            yield Bound(steps, True, value, limit)
        for name in left:
            for end, side in zip(ranges[name][:2], (1, -1), strict=True):
                if (nearer := limit_from(value, name, end, side, facts)) is not None and nearer != 0:
                    moved = None if limit is None else limit_from(limit, name, end, side, facts)
                    yield from further(
                        [*steps, (name, end)], nearer, None if moved is None or moved.is_infinite else moved
                    )

    return further([], risk, rule)


def with_constant_risk(
    risk: Expr, rule: Expr, profile: Expr, theta: Symbol, free: Sequence[Symbol], context: Context
) -> Iterator[Bound]:
    """The priors whose Bayes rule, with the risk function `profile`, does equally well at every value."""
    facts = context.all_facts()
    ring = Ring(slope := facts.tidy(profile.diff(theta)))
    residuals = list(Splitter(theta, facts).combination(ring.expression(ring.fraction(slope)[0])).values())
    unknowns = [name for name in free if name in symbols_of(slope)]
    for solution in (exact_solutions(residuals, unknowns, facts) or ()) if unknowns else ():
        value, best = (facts.tidy(substitute(formula, solution)) for formula in (risk, rule))
        needs = (substitute(test, solution) for test in facts.conditions if symbols_of(test) & solution.keys())
        if not symbols_of(Tuple(value, best)).intersection(free) and all(map(facts.holds, needs)):
            yield Bound(sorted(solution.items(), key=lambda step: step[0].name), False, value, best)


def drawn_in(
    rule: Expr, risk_of: Callable[[Expr, Context], Expr], theta: Symbol, support: Support, context: Context
) -> Expr | None:
    """The rule, drawn towards the middle of a bounded range by the factor that makes its largest risk least."""
    c, between = symbol("factor of shrinkage"), Support(S.Zero, S.One)
    shrunk = c * plain(rule) + (1 - c) * (support.lower + support.upper) / 2
    tests = [*context.model.assumptions, *conjuncts(between.condition(c))]
    inner = context.fresh().with_(Model(list(context.model.variables.values()), tests))
    worst = Optimum(risk_of(shrunk, inner), theta, support, 1, inner).by_algebra()
    best = worst and Optimum(worst.value, c, between, -1, inner).by_algebra()
    return None if not best or best.place is None else context.all_facts().tidy(substitute(shrunk, {c: best.place}))
