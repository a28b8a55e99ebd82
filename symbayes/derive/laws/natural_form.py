"""A density as an exponential family: `h(x) exp(Σ η T(x) - A)`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import starmap
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, Symbol, Tuple, log

from symbayes.algebra.conditions import Greater
from symbayes.algebra.nodes import by_name, has_arrays, symbol, symbols_of
from symbayes.algebra.queries import Conditions, Quoted, density_of
from symbayes.algebra.rational import cancelled
from symbayes.algebra.samples import ProductOver, Total, loose_elements, total
from symbayes.algebra.tidy import size
from symbayes.algebra.written import (
    Exp,
    Factors,
    Log,
    Named,
    Negated,
    Terms,
    Transposed,
    exponential,
    plain,
    rewritten,
    substitute,
)
from symbayes.derive.context import Context, Found, nothing_to_show
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.working.wording import listed, side_by_side, sum_of
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.equations import exact_solutions
from symbayes.kernels.products import factors_of, product, tidied
from symbayes.kernels.split import Splitter
from symbayes.kernels.tails import positive
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.working import Explain, Working


class Pair(NamedTuple):
    natural: Expr
    statistic: Expr


class NaturalForm(NamedTuple):
    base: Expr
    pairs: list[Pair]
    normaliser: Expr

    @property
    def written(self) -> Expr:
        terms = [inner_product(*pair) for pair in self.pairs]
        rest = [] if self.normaliser == 0 else Add.make_args(-self.normaliser)
        return side_by_side(self.base, Exp(sum_of([*terms, *rest])))


def inner_product(natural: Expr, statistic: Expr) -> Expr:
    if not plain(statistic).is_Matrix:
        negative = natural.is_Mul and natural.could_extract_minus_sign()
        return Negated(Factors(-natural, statistic)) if negative else Factors(natural, statistic)
    from symbayes.algebra.matrices.nodes import Trace

    is_vector = plain(statistic).shape[1] == 1
    return Factors(Transposed(natural), statistic) if is_vector else Trace(Factors(natural, statistic))


def natural_form(
    x: Symbol, parameters: Sequence[Symbol], conditions: Conditions, context: Context
) -> tuple[Expr, Explain]:
    """The written form, and the working that ends in it. Of a sample, it is the joint density."""
    variable = context.model.variables[x]
    is_declared = bool(variable.plates)
    if variable.is_indexed or is_declared and context.unknown_parents(x, conditions):
        raise CannotDerive("the natural form of a sample needs one index, and all its parameters after the bar")
    found = Found(variable.law, nothing_to_show) if is_declared else law_of(x, conditions, context)
    law, names = found.law, set(parameters)
    if unused := [name for name in parameters if name not in law.symbols]:
        raise InputError("the distribution of {} does not depend on {}", Quoted(x), unused[0])
    facts = context.without_values([x, *names]).facts(conditions.also(x))
    _refuse_moving_support(law, names, facts)
    for rate in (test.left for test in facts.conditions if isinstance(test, Greater) and test.right == 0):
        if rate.is_Mul and any(part in names and not facts.sign(part) for part in rate.args):
            context.provide(signs := [Greater(part, S.Zero) for part in rate.args if part in names])
            facts = facts.also(*signs, Greater(Mul(*(part for part in rate.args if part not in names)), S.Zero))
    if x.is_Matrix:
        from symbayes.derive.laws.natural_arrays import separated_arrays

        base, pairs, normaliser = separated_arrays(law, names, variable.size, facts)
        form = NaturalForm(base, list(starmap(Pair, pairs)), normaliser)
    else:
        form = _separated(law, parameters, variable.size, facts)
    density = density_of(x, conditions)
    each = law.density if variable.size is None else ProductOver(law.density, variable.size)

    def explain(work: Working) -> None:
        found.explain(work)
        work.say(f"The support does not depend on {listed(len(parameters))}. On it,", *parameters)
        work.chain(density).equals(each).equals(form.written, "as one exponential").box()
        _show_parts(work, form, x, parameters, facts, {*context.names_taken(), *work.shown.taken})

    return form.written, explain


def _refuse_moving_support(law: Law, names: set[Symbol], facts: Facts) -> None:
    """An exponential is positive for all values of the parameters or for none."""
    if law.atoms and not law.member:
        raise CannotDerive("the natural form is found for a density or a mass function that is one formula")
    for name in sorted(names, key=by_name):
        for end in (facts.tidy(plain(end)) for end in law.support[:2]):
            if name in symbols_of(end):
                raise DoesNotExist(
                    "this is no exponential family: the support ends at {}, so it depends on {}", end, name
                )


def _separated(law: Law, parameters: Sequence[Symbol], size: Expr | None, facts: Facts) -> NaturalForm:
    x, names = law.variable, set(parameters)
    factors = factors_of(law.density, facts)
    base = [factor for factor in factors if names.isdisjoint(symbols_of(Tuple(*factor)))]
    constant, statistics = Splitter(x, facts).logarithm(factor for factor in factors if factor not in base)
    statistics[S.One] = Add(*(exponent * _log(number) for number, exponent in constant))
    weights: dict[Expr, Expr] = {}  # for each function of the parameters alone, what multiplies it
    for statistic, coefficient in statistics.items():
        if not names.isdisjoint(symbols_of(statistic)):
            cause = "no natural form is found: in the logarithm of the density, {} does not split into factors"
            raise CannotDerive(cause, statistic)
        for function, weight in _by_parameters(coefficient, parameters, facts).items():
            weights[function] = weights.get(function, S.Zero) + weight * plain(statistic)
    base.append((S.Exp1, weights.pop(S.One, S.Zero)))
    pairs, rest = _merged(weights, x, facts)
    if any(loose_elements(pair.natural) for pair in pairs):
        raise CannotDerive("no natural form is found, as each member has a natural parameter of its own")
    measure = product(tidied(factors_of(product(base), facts), facts))
    if size is not None:
        pairs = [Pair(natural, Total(statistic, size)) for natural, statistic in pairs]
        measure, rest = plain(ProductOver(measure, size)), total(rest, size)
    return NaturalForm(measure, pairs, facts.tidy(-rest))


def _log(number: Expr) -> Expr:
    return S.One if number is S.Exp1 else log(number)


def _by_parameters(expr: Expr, parameters: Sequence[Symbol], facts: Facts) -> dict[Expr, Expr]:
    """As a linear combination of functions of the parameters alone."""
    terms = [expr]
    for name in parameters:
        if not name.is_Matrix:
            splitter = Splitter(name, facts)
            terms = [plain(key) * weight for term in terms for key, weight in splitter.combination(term).items()]
    weights: dict[Expr, Expr] = {}
    for term in terms:
        function = Mul(*(factor for factor in Mul.make_args(term) if symbols_of(factor).intersection(parameters)))
        weights[function] = weights.get(function, S.Zero) + term / function
    return weights


def _merged(weights: dict[Expr, Expr], x: Symbol, facts: Facts) -> tuple[list[Pair], Expr]:
    """One pair for each statistic, and the terms that are free of `x`."""
    naturals: dict[Expr, Expr] = {}
    rest = S.Zero
    for function, whole in weights.items():
        varying = Add(*(term for term in Add.make_args(whole) if x in symbols_of(term)))
        short = min(facts.tidy(varying), facts.tidy(whole), key=lambda form: size(_without_constants(form, x)))
        rest += function * facts.tidy(whole - short)
        if x not in symbols_of(short):
            rest += function * short
            continue
        statistic = _without_constants(short, x)
        ratios = ((known, cancelled(short / known)) for known in (*naturals, statistic))
        known, ratio = next(pair for pair in ratios if x not in symbols_of(pair[1]) and not loose_elements(pair[1]))
        naturals[known] = naturals.get(known, S.Zero) + ratio * function
    return [Pair(_as_one_log(facts.tidy(natural), facts), statistic) for statistic, natural in naturals.items()], rest


def _without_constants(statistic: Expr, x: Symbol) -> Expr:
    return Mul(*(factor for factor in Mul.make_args(statistic) if x in symbols_of(factor) or loose_elements(factor)))


def _as_one_log(natural: Expr, facts: Facts) -> Expr:
    is_of_logs = natural.is_Add and all(isinstance(term.as_coeff_Mul()[1], log) for term in natural.args)
    return Log(facts.tidy(exponential(natural))) if is_of_logs else natural


def _show_parts(
    work: Working, form: NaturalForm, x: Symbol, parameters: Sequence[Symbol], facts: Facts, taken: set[str]
) -> None:
    def free(*letters: str) -> str:
        return next((letter for letter in letters if letter not in taken), letters[0])

    marks = [""] if len(form.pairs) == 1 else [str(k) for k in range(1, len(form.pairs) + 1)]
    whole, several = Quoted(x), "s" * (len(marks) > 1)
    naturals = [Named(pair.natural, free("eta", "phi", "xi") + k) for pair, k in zip(form.pairs, marks, strict=True)]
    sums = [Named(pair.statistic, free("T", "S", "U") + k, whole) for pair, k in zip(form.pairs, marks, strict=True)]
    base, normaliser = Named(form.base, free("h", "c"), whole), Named(form.normaliser, free("A", "B", "psi"))
    general = Factors(base, Exp(Terms(*map(inner_product, naturals, sums), Negated(normaliser))))
    work.say(f"This has the form {{}} of an exponential family, with the natural parameter{several}", general)
    for named in naturals:
        work.chain(named, inline=True).equals(named.args[0])
    work.say(f"and the sufficient statistic{several}")
    for named in sums:
        work.chain(named, inline=True).equals(named.args[0])
    work.say("The base measure and the log normaliser are")
    work.chain(base, inline=True).equals(form.base)
    chain = work.chain(normaliser, inline=True).equals(form.normaliser)
    if (in_naturals := _in_naturals(form.normaliser, naturals, parameters, facts)) is not None:
        chain.equals(in_naturals)


def _in_naturals(normaliser: Expr, naturals: list[Expr], parameters: Sequence[Symbol], facts: Facts) -> Expr | None:
    """The log normaliser as a function of the natural parameters, where these can be undone."""
    if len(naturals) != len(parameters) or has_arrays(Tuple(normaliser, *naturals)):
        return None
    letters = {symbol(named.name): named for named in naturals}
    signs = ((letter, facts.sign(plain(named))) for letter, named in letters.items())
    facts = facts.also(*(positive(sign * letter) for letter, sign in signs if sign))
    found = exact_solutions([plain(named) - letter for letter, named in letters.items()], parameters, facts)
    if not found or len(found) > 1:
        return None
    terms = []
    for term in Add.make_args(normaliser):
        weight, last = term.as_independent(*parameters, as_Add=False)
        if isinstance(last, log):
            parts = factors_of(facts.tidy(substitute(last.args[0], found[0])), facts)
            is_plain = all(facts.sign(number) == 1 for number, _ in parts)
            last = Add(*(k * _log(number) for number, k in parts)) if is_plain else log(product(parts))
        terms.append(weight * substitute(last, found[0]))
    return rewritten(facts.tidy(Add(*terms)), letters)
