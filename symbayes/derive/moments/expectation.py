"""The mean of a function of one variable under a known law."""

from __future__ import annotations

from sympy import Add, Expr, S, expand_mul

from symbayes.algebra.conditions import Condition, Equal, Indicator, Unequal
from symbayes.algebra.gammas import with_cdfs_spelled_out
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.queries import Conditions, MeanOf, ProbabilityOf, Query, VarianceOf, density_of, subject
from symbayes.algebra.special import TABULATED, UpperGamma
from symbayes.algebra.tidy import size
from symbayes.algebra.written import (
    Answered,
    Approximate,
    Dotted,
    Factors,
    Named,
    Negated,
    Terms,
    folded,
    plain,
    rewritten,
    substitute,
)
from symbayes.derive.context import Answer, Context, Found, nothing_to_show
from symbayes.derive.laws.joint import informs
from symbayes.derive.moments.in_moments import (
    LONG_TO_FOLLOW,
    at_given_values,
    has_like_terms,
    is_number,
    of_quadratic,
    unfolded,
)
from symbayes.derive.moments.probabilities import Chance, show_probability
from symbayes.derive.moments.quoted import (
    for_family,
    mean_at_values,
    show_memoryless_mean,
    show_truncated_mean,
    show_truncated_polynomial,
    standard_moment,
)
from symbayes.derive.moments.unspecified import unspecified_mean
from symbayes.derive.working.conclusion import exact, is_short
from symbayes.derive.working.in_numbers import go_on_in_numbers, is_best_in_numbers
from symbayes.derive.working.integral_steps import MAX_SHOWN_TERMS, show_integral, show_value
from symbayes.derive.working.lemmas import lemma
from symbayes.derive.working.numbers import is_from_a_table
from symbayes.derive.working.shorthand import LONG_TO_REUSE, LONG_TO_STATE, Shorthand, define, named, parts_of
from symbayes.derive.working.wording import article, dotted, lead_from_family, lead_in, side_by_side, sum_of
from symbayes.errors import CannotDerive, DoesNotExist, Undefined
from symbayes.families.family import Member
from symbayes.kernels.averages import average, possible_atoms
from symbayes.kernels.integrated import Integrated, is_closed
from symbayes.kernels.products import factors_of
from symbayes.kernels.split import Splitter
from symbayes.kernels.tails import positive
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, TableLaw, UnspecifiedLaw, case_of, combined
from symbayes.model.working import Chain, Citation, Working
from symbayes.numeric.evaluate.values import evaluate


def asked(kind: type, body: Expr, conditions: Conditions, context: Context) -> Expr:
    """The node for `E[body | conditions]`, or for another average."""
    if kind is MeanOf and isinstance(body, Indicator):
        kind, body = ProbabilityOf, body.args[0]
    return kind(body, conditions, *context.unknown_in(body, conditions))


def body_of(g: Expr, conditions: Conditions) -> Expr:
    """In plain form, with the values that the conditions set."""
    return substitute(plain(g), conditions.fixed)


def against(
    query: Expr,
    g: Expr,
    body: Expr,
    found: Found,
    conditions: Conditions,
    context: Context,
    quantity: Expr | None = None,
) -> Answer:
    """`g` is the function as written and `body` its plain form, both in the law's variable."""
    law, facts = found.law, context.facts(conditions)
    x = law.variable
    if isinstance(law, UnspecifiedLaw):
        return unspecified_mean(query, g, body, law, facts)
    if isinstance(law, MemberLaw) and (answer := _by_declared_moments(query, body, found, conditions, context)):
        return answer
    if isinstance(law, MixtureLaw):
        return _over_components(query, body, found, law, conditions, context)
    shorthand = Shorthand([law], {x}, facts)
    law, facts = shorthand.law(law), shorthand.facts
    result = average(factors_of(body, facts.within(x, law.support)), law, facts)
    if not result.is_closed and (other := _by_exceptions(body, law, facts)) is not None:
        result = result._replace(factors=[(other, S.One)])
    context.provide(shorthand.open_conditions(result.provided))
    short = facts.also(*result.provided).tidy(result.value)
    if contains(short, UpperGamma) and not isinstance(body, Indicator):
        short = min(short, facts.tidy(with_cdfs_spelled_out(short)), key=size)
    value = shorthand.full(short)
    about = x if quantity is None else quantity

    def explain(work: Working) -> None:
        found.explain(work)
        if isinstance(body, Indicator):
            go_on_in_numbers(work, found.law, context.data)
            declared = context.model.variables.get(x)
            is_typed = bool(declared and not declared.law.family and not informs(x, conditions, context))
            chance = Chance(query, body, found.law, about, value, conditions, is_typed)
            if show_probability(work, chance, context.facts(conditions)):
                return
        elif (
            body == x
            and (
                show_truncated_mean(work, query, found.law, value, context.facts(conditions))
                or show_memoryless_mean(work, query, found.law, value)
            )
            or show_truncated_polynomial(work, query, body, found.law, context.facts(conditions))
            or _show_standard(work, query, body, found.law, value, context.facts(conditions), context)
        ):
            return
        with shorthand.shown(work):
            lead = _lead_in(body, law, _is_declared(found.law, conditions, context))
            lead_in(work, lead, *([x] if "{}" in lead else []))
            chain, shown = work.chain(query), law if isinstance(body, Indicator) else _as_table(law)
            if (mass := _as_one_mass(body, law, short)) is not None:
                chain.inline = True
                chain.equals(mass)
                if symbols_of(short) or is_short(short):
                    show_value(chain, short)
                return
            _show_average(chain, g, shown, result, conditions, facts)
            if isinstance(shown, TableLaw) and _show_in_numbers(chain, g, shown, facts):
                chain.equals(at_given_values(short, facts))
            else:
                show_value(chain, short)

    return Answer(value, explain)


def _show_standard(
    work: Working, query: Expr, body: Expr, law: Law, value: Expr, facts: Facts, context: Context
) -> bool:
    """Quotes the family's moment, unless that would be the whole of the working."""
    starts = (block.start for block in work.blocks if isinstance(block, Chain))
    standard = standard_moment(body, law, value, facts, {*context.names_taken(query, *starts), *work.shown.taken})
    if standard is None or not (work.blocks or standard.values):
        return False
    is_long = max(map(size, (S.One, *standard.values.values()))) > LONG_TO_REUSE
    if (go_on_in_numbers(work, law, facts.data) or is_long) and is_number(value, facts):
        numbers = {letter: at_given_values(part, facts) for letter, part in standard.values.items()}
        numbers |= facts.data.values_in(standard.formula)
        standard.show(work, query, law.variable, numbers).equals(at_given_values(value, facts))
        return True
    names, new = named(work, parts_of(law, {law.variable}, LONG_TO_REUSE))
    define(work, "Write", new)
    chain = standard.show(
        work, query, law.variable, {letter: rewritten(part, names) for letter, part in standard.values.items()}
    )
    if size(value) <= LONG_TO_FOLLOW or not names:
        chain.equals(value)
    return True


def _lead_in(body: Expr, law: Law, is_declared: bool) -> str:
    if isinstance(body, Indicator):
        if isinstance(body.args[0], Equal) and law.is_discrete:
            return (
                "By the model," if is_declared else "From the table," if isinstance(law, TableLaw) else "In particular,"
            )
        return "Adding up the probabilities," if law.is_discrete else "Integrating the density,"
    return "Summing over the values of {}," if law.is_discrete else "Integrating against the density of {},"


def _by_exceptions(body: Expr, law: Law, facts: Facts) -> Expr | None:
    """All values but one may be too many to add up, although their probability is 1 less that one's."""
    x = law.variable
    turned = {n: 1 - Indicator(Equal(*n.args[0].args)) for n in body.atoms(Indicator) if isinstance(n.args[0], Unequal)}
    if not turned:
        return None
    constant, varying = expand_mul(substitute(body, turned)).as_independent(x, as_Add=True)
    terms = [average(factors_of(term, facts.within(x, law.support)), law, facts) for term in Add.make_args(varying)]
    are_found = all(term.is_closed and not term.provided for term in terms)
    return constant + Add(*(term.value for term in terms)) if are_found else None


def _over_components(
    query: Expr, body: Expr, found: Found, law: MixtureLaw, conditions: Conditions, context: Context
) -> Answer:
    facts = context.facts(conditions)
    components = [(weight, part) for weight, part in law.components if facts.sign(plain(weight)) != 0]
    parts = [
        against(query, body, body, Found(part, nothing_to_show), conditions, context.assuming(*case_of(weight))).value
        for weight, part in components
    ]
    weights = [plain(weight) for weight, _ in components]
    value = plain(combined(weights, parts))

    def explain(work: Working) -> None:
        found.explain(work)
        names = [weight if size(weight) < 4 else Named(weight, f"w{k}") for k, weight in enumerate(weights, start=1)]
        if isinstance(body, Indicator) and sorted(parts, key=str) == [S.Zero] * (len(parts) - 1) + [S.One]:
            is_prior = _is_declared(law, conditions, context)
            lead_in(work, "By the model," if is_prior else "Only one component meets the condition, so")
            chain = work.chain(query, inline=True).equals(names[parts.index(S.One)])
            if is_number(value, facts):
                chain.equals(at_given_values(value, facts))
            return
        what = "probability" if isinstance(body, Indicator) else "mean"
        if any(map(case_of, weights)):
            work.say(f"Taking the {what} in each case,")
            work.chain(query).equals(value)
            return
        work.say(f"Weight the {what} under each component by that component's share:")
        numbers = [facts.data.put_in(part) for part in (*weights, *parts)]
        readable = all(
            size(part) <= LONG_TO_STATE and not contains(part, TABULATED) and is_closed(part) for part in parts
        )
        chain = work.chain(query)
        readable = readable and not any(is_best_in_numbers(part, facts.data) for _, part in components)
        if readable and not any(map(is_from_a_table, weights)) or not all(map(facts.data.is_numeric, numbers)):
            chain.equals(sum_of([Dotted(name, part) for name, part in zip(names, parts, strict=True)]))
        if all(map(facts.data.is_numeric, numbers)):
            shown = [number if number.is_Rational and number.q < 1000 else Approximate(number) for number in numbers]
            if not chain.steps and body == law.variable:
                chain.equals(
                    sum_of(
                        [
                            Dotted(w, mean_at_values(p, facts, m))
                            for w, m, (_, p) in zip(shown, shown[len(parts) :], components, strict=False)
                        ]
                    )
                )
            chain.equals(sum_of([Dotted(*pair) for pair in zip(shown, shown[len(parts) :], strict=False)]))

    return Answer(facts.tidy(value) if size(value) <= 2 * LONG_TO_STATE else value, explain)


def require_finite(what: Expr, value: Expr, context: Context) -> None:
    """An answer that is still an integral is tested numerically, once there are numbers."""
    number = context.data.put_in(value)
    if not is_closed(number) and context.data.is_numeric(number) and not contains(number, Query):
        try:
            evaluate(number, context.data.values, 6)
        except Undefined:  # which may be rounding far in a tail, and is no sign of an infinite mean
            raise CannotDerive("{} cannot be worked out: its integrand is undefined at some point", what) from None
        except DoesNotExist:
            raise DoesNotExist("{} does not exist: it diverges", what) from None


def existing(member: Member, moment: str, query: Expr, facts: Facts, context: Context, **places: Expr) -> Expr:
    """A formula that the family declares, in written form. `query` needs the conditions that follow it."""
    if not (declared := member.moment(moment, **places)):
        raise CannotDerive(f"no formula is known for the {moment} of {article(member.family.title)} distribution")
    for need in declared[1:]:
        margin = facts.tidy(plain(need.left) - plain(need.right))
        if margin.is_Number and margin <= 0:
            kind = article(member.family.title)
            raise DoesNotExist(f"{{}} does not exist: the {moment} of {kind} distribution here needs {{}}", query, need)
        context.require(positive(margin), facts, query)
    return declared[0]


def declared_moment(
    query: Expr, found: Found, moment: str, slope: Expr, shift: Expr, conditions: Conditions, context: Context
) -> Answer | None:
    """`slope` times the mean or variance that the law's family declares, plus `shift`."""
    law, x = found.law, found.law.variable
    if not isinstance(law, MemberLaw) or not getattr(law.member.family, moment):
        return None
    facts = context.facts(conditions)
    formula = existing(law.member, moment, query, facts, context)
    value = context.facts(conditions).tidy(slope * plain(formula) + shift)

    def explain(work: Working) -> None:
        start = len(work.blocks)
        found.explain(work)
        go_on_in_numbers(work, law, context.data)
        is_parameter = (slope, shift) == (1, 0) and plain(formula) in law.member.standard.values()
        is_stated = len(work.blocks) > start or work.ends_in(subject(x, conditions)) is not None
        is_declared = _is_declared(law, conditions, context) and not is_stated
        if not (is_parameter and (law.traits.is_gaussian or law.traits.is_binary)):
            lead_from_family(work, for_family(law.member))
        else:
            onward = "So" if is_stated else "From the distribution,"
            if onward == "So" and isinstance(work.blocks[-1], Citation | Chain):
                onward = "so"
            lead_from_family(work, "By the model," if is_declared else onward)
            if not is_declared and work.data.values_in(value) and is_number(value, facts):  # which is in numbers
                work.chain(query, inline=True).equals(at_given_values(value, facts))
                return
        chain = work.chain(query, inline=True)
        written = side_by_side(slope, formula)
        if moment == "mean" and (slope, shift) != (1, 0) and isinstance(query, MeanOf) and query.args[2:] == (x,):
            line = facts.tidy(slope * x + shift)
            chain.equals(rewritten(line, {x: MeanOf(x, conditions, x)}))
            if size(line) + size(centre := facts.tidy(plain(formula))) <= 2 * LONG_TO_STATE:
                chain.equals(rewritten(line, {x: centre}))
        elif not law.member.form.to_standard and size(written) <= LONG_TO_STATE * (
            1 if symbols_of(written) and not work.numbers else 3
        ):
            negative = slope.could_extract_minus_sign()
            terms = [shift, Negated(side_by_side(-slope, formula))] if negative else [written, shift]
            chain.equals(folded(sum_of(terms)) if shift != 0 else written)
        if plain(chain.last) != value or size(chain.last) > size(value) + 1 or not symbols_of(value):
            chain.equals(value)

    return lemma(query, Answer(value, explain), context.data)


def _is_declared(law: Law, conditions: Conditions, context: Context) -> bool:
    x = law.variable
    return x in context.model.variables and not (
        informs(x, conditions, context) or context.unknown_parents(x, conditions)
    )


def _by_declared_moments(
    query: Expr, body: Expr, found: Found, conditions: Conditions, context: Context
) -> Answer | None:
    """A polynomial of degree at most two needs only the mean and the variance."""
    x = found.law.variable
    terms = {x: S.One} if body == x else Splitter(x, context.facts(conditions)).combination(body)
    if not terms.keys() <= {S.One, x, x**2}:
        return None
    constant, slope, curvature = (terms.get(key, S.Zero) for key in (S.One, x, x**2))
    if curvature == 0:
        return declared_moment(query, found, "mean", slope, constant, conditions, context)
    nodes = MeanOf(x, conditions, x), VarianceOf(x, conditions, x)
    centre = declared_moment(nodes[0], found, "mean", S.One, S.Zero, conditions, context)
    spread = centre and declared_moment(nodes[1], found, "variance", S.One, S.Zero, conditions, context)
    if not centre or not spread:
        return None
    facts = context.facts(conditions)
    value = facts.tidy(curvature * spread.value + facts.tidy(substitute(body, {x: centre.value})))
    value = facts.tidy(value.expand()) if has_like_terms(value) else value

    def explain(work: Working) -> None:
        moments = dict(zip(nodes, (centre, spread), strict=True))
        of_quadratic(body, x, (constant, slope, curvature), moments, facts).show(work, query, value, facts)

    return Answer(value, explain)


def _as_one_mass(body: Expr, law: Law, value: Expr) -> Expr | None:
    """The family's formula at the one value that is asked about."""
    if not (isinstance(body, Indicator) and isinstance(event := body.args[0], Equal) and event.left == law.variable):
        return None
    is_plain = value != 0 and not contains(value, Condition) and law.variable not in symbols_of(event.right)
    if not (is_plain and isinstance(law, MemberLaw) and law.is_discrete) or law.traits.is_binary:
        return None
    return folded(rewritten(law.density, {law.variable: event.right}))


def _as_table(law: Law) -> Law:
    """A mean over two values is written term by term."""
    if not law.traits.is_binary or law.member is None:
        return law
    chance = plain(law.member.arguments[0])
    return TableLaw(law.variable, [(S.Zero, 1 - chance), (S.One, chance)])


def _show_in_numbers(chain: Chain, g: Expr, law: TableLaw, facts: Facts) -> bool:
    """The terms of a mean over a table, with the probabilities as the table has them."""
    put_in = facts.data.without([law.variable]).put_in
    rows = [(facts.tidy(substitute(plain(g), {law.variable: at})), mass) for at, mass in possible_atoms(law, facts)]
    rows = [(exact(value, facts), exact(mass, facts)) for value, mass in rows if put_in(value) != 0 and mass != 0]
    if not all(facts.data.is_numeric(number) for row in rows for number in row):
        return False
    shown = [[it if it.is_Rational and it.q <= 1000 else Approximate(it) for it in row if it != 1] for row in rows]
    if 0 < len(rows) <= MAX_SHOWN_TERMS and (len(rows) > 1 or len(shown[0]) > 1):
        chain.equals(sum_of([dotted(row) for row in shown]))
    return True


def _show_average(chain: Chain, g: Expr, law: Law, result: Integrated, conditions: Conditions, facts: Facts) -> None:
    x, g = law.variable, unfolded(g) if contains(g, Answered) else g
    if isinstance(law, TableLaw):
        points = [point for point, mass in law.atoms if facts.sign(plain(mass)) != 0]
        rows = [(value, at) for at in points if (value := facts.tidy(substitute(plain(g), {x: plain(at)}))) != 0]
        if len(rows) <= MAX_SHOWN_TERMS:
            chain.equals(sum_of([side_by_side(_as_listed(value), density_of(x, conditions, at)) for value, at in rows]))
        return
    if not law.atoms and not isinstance(g, Indicator):
        is_weighted = result.method not in ("components", "numeric")
        chain.equals(
            law.support.integral(Dotted(g, law.density) if is_weighted else Factors(g, density_of(x, conditions)), x)
        )
    show_integral(chain, result, facts)


def _as_listed(value: Expr) -> Expr:
    """A half that is a value, and no coefficient, is 0.5 where it was typed so."""
    return Terms(value) if value is S.Half else value
