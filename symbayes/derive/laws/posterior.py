"""Bayes' theorem: prior times likelihood, with any other unknowns integrated out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sympy import Add, Expr, Mul, S, Symbol, exp

from symbayes.algebra.conditions import Equal, Indicator, Unequal
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains, subexpressions, symbols_of
from symbayes.algebra.queries import Conditions, ProbabilityOf, observed, subject
from symbayes.algebra.tidy import size
from symbayes.algebra.written import plain, substitute
from symbayes.derive.context import Context, Found
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.propriety import propriety_test
from symbayes.derive.working.full_conditionals import by_values, left_open
from symbayes.derive.working.lemmas import cited, law_key, show_result
from symbayes.derive.working.posterior_steps import Bayes, as_prior, show_posterior, show_unnormalised
from symbayes.derive.working.reweighting_steps import show_mixture, show_table
from symbayes.errors import CannotDerive, DoesNotExist, Improper, Undefined
from symbayes.kernels.any_space import kernel_in, normalise
from symbayes.kernels.averages import average
from symbayes.kernels.finiteness import finite_provided
from symbayes.kernels.integrated import BY_WEIGHTS, is_closed
from symbayes.kernels.naming import Impossible, Normalised
from symbayes.kernels.products import Factor, factors_of, partitioned, product, value_at
from symbayes.kernels.split import kernel_factors, split
from symbayes.kernels.tails import NoIntegral
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, TableLaw
from symbayes.model.working import Explain, Working
from symbayes.numeric.evaluate.values import evaluate

FEW_VALUES = 3  # a full conditional on more is shown as a formula
LONG_EXPONENT = 30
MAX_TABLE_ROWS = 12  # of a finite prior that was declared as a family, not as a table


class Mixed(CannotDerive):
    """The posterior of an array is in no family, and is better found given `over` and then averaged."""

    def __init__(self, x: Symbol, over: Symbol) -> None:
        super().__init__("no formula is found for {} without {} among the conditions", x, over)
        self.over = over


@dataclass(frozen=True)
class WithKernel:
    """The working of a posterior that no family names. `kernel` stops short of its constant, and gives that far."""

    whole: Explain
    kernel: Callable[[Working], Expr]

    def __call__(self, work: Working) -> None:
        self.whole(work)


def posterior(x: Symbol, conditions: Conditions, context: Context) -> Found:
    about = subject(x, conditions)
    try:
        return _posterior(x, conditions, context)
    except Impossible:
        if equations := [node for event in conditions.events for node in continuous_equations(event, context)]:
            message = (
                "{} has probability zero; such a condition must be one equation, in variables that are not members"
            )
            raise CannotDerive(message, equations[0]) from None
        message = "{} does not exist: the conditions are impossible under the model, with probability zero"
        raise DoesNotExist(message, about) from None
    except NoIntegral as error:
        raise Improper(f"{{}} is improper: {error.cause}", about, *error.formulas) from None


def continuous_equations(event: Expr, context: Context) -> Iterator[Expr]:
    model = context.model
    for node in subexpressions(event):
        if isinstance(node, Equal) and not all(model.law_of(name).is_discrete for name in model.random_in(node)):
            yield node


def _posterior(x: Symbol, conditions: Conditions, context: Context) -> Found:
    joint = Joint([x], conditions, context)
    if joint.is_impossible:
        raise Impossible("the product is zero everywhere")
    prior, facts = joint.law(x), joint.facts
    own = next((term for term in joint.terms if term.is_of(x)), None)
    is_free = own and not set(map(context.model.owner, prior.symbols)).intersection(joint.latent)
    by_components = isinstance(prior, TableLaw | MixtureLaw) and is_free
    terms = joint.terms
    if isinstance(prior, TableLaw | MixtureLaw) and not by_components:
        terms = [own._replace(factors=factors_of(own.written, facts)) if term is own else term for term in terms]
    factors, eliminations = joint.eliminate(terms, joint.latent)
    if joint.has_arrays and (conditions.parts or not by_components):
        factors = kernel_in(factors, [x], facts)
    elif not x.is_Matrix and any(symbols_of(part) & context.data.summarised for factor in factors for part in factor):
        factors = _through_statistics(factors, x, prior.support, facts)
    bayes = Bayes(x, conditions, terms, eliminations, factors, facts)

    def shown(work: Working) -> Bayes:
        return _from_earlier_posterior(work, bayes, context) if own and not joint.latent else bayes

    if isinstance(prior, TableLaw):
        rows = [(plain(point), mass if by_components else None) for point, mass in prior.atoms]
        return _tabulated(bayes, rows, context)
    if by_components and isinstance(prior, MixtureLaw):
        return _mixed(bayes, prior)
    support = joint.outer_support(x)
    normalised = normalise(factors, x, support, facts, prior.member, joint.mark)
    mixing = [step for step in eliminations if not step.result.is_closed or step.result.method in BY_WEIGHTS]
    if x.is_Matrix and not normalised.found and mixing:
        raise Mixed(x, mixing[-1].variable)
    count = support.upper - support.lower + 1
    if support.discrete and count.is_Integer and count <= (2 if normalised.found else MAX_TABLE_ROWS):
        points = [support.lower + k for k in range(count)]
        if joint.latent or own is None:
            found = _tabulated(
                bayes, [(point, None) for point in points], context, prior if conditions.are_the_others else None
            )
        else:
            likelihood = bayes._replace(factors=[f for term in terms if term is not own for f in term.whole])
            rows = [(point, facts.tidy(value_at(own.factors, {x: point}))) for point in points]
            found = _tabulated(likelihood, rows, context, like=prior)
        return count > FEW_VALUES and left_open(bayes, normalised, found.law) or found
    if not (normalised.found or joint.has_arrays) and any(contains(base, Indicator) for base, _ in factors):
        from symbayes.derive.laws.by_cases import by_binary_cases

        if isinstance(normalised, Normalised) and (in_cases := by_binary_cases(bayes, normalised, context)):
            return in_cases
    law = normalised.law()
    proper_prior = joint.has_proper_priors
    context.provide(need for need in normalised.provided if isinstance(need, Unequal))
    if not proper_prior:  # otherwise the posterior is proper wherever the data are possible
        context.provide(normalised.provided)
        is_open = not law.family or not joint.has_arrays and any(step.result.provided for step in eliminations)
        if is_open and not x.is_Matrix:
            whole = Joint([x], conditions, context.fresh())  # so that other orders of integration add no conditions
            context.provide(finite_provided(propriety_test(whole, [x]), facts.also(*context.provided)))
        _refuse_improper(law, bayes, context)
    if not law.family and (kernel := left_open(bayes, normalised, law)):
        return kernel
    found = cited(x, conditions, law, lambda work: show_posterior(work, shown(work), normalised, law))
    if law.family or bayes.has_arrays:
        return found
    return Found(law, WithKernel(found.explain, partial(show_unnormalised, bayes=bayes, normalised=normalised)))


def _from_earlier_posterior(work: Working, bayes: Bayes, context: Context) -> Bayes:
    """With the posterior given some of these data as the prior, if the exercise has derived it."""
    x, given = bayes.x, bayes.conditions
    is_asked = work.asked is not None and work.asked[:2] == (x, frozenset(given.args))
    if not is_asked or bayes.has_arrays or given.parts or given.are_the_others or context.model.is_indexed:
        return bayes
    fewer = (key[1] for key in work.shown.of_kind(x) if key[1] and key[1] < {*given.args})
    for seen in sorted(fewer, key=len, reverse=True):
        earlier, apart = Conditions(*(part for part in given.args if part in seen)), context.fresh()
        with suppress(CannotDerive, DoesNotExist):
            so_far = Joint([x], earlier, apart)
            labels = [term.label for term in so_far.terms]
            new = [term for term in bayes.terms if term.label not in labels]
            has_data = any(not isinstance(term.written, Indicator) for term in new)
            if so_far.latent or not has_data or len(new) + len(labels) != len(bayes.terms):
                continue
            law = posterior(x, earlier, apart).law
            if isinstance(law, MemberLaw) and (key := law_key(x, earlier, law)) in work.shown and not apart.provided:
                return bayes._replace(terms=[as_prior(law, earlier, bayes.facts), *new], prior_from=work.place_of(key))
    return bayes


def _through_statistics(factors: list[Factor], x: Symbol, support: Support, facts: Facts) -> list[Factor]:
    """Without the constant factors that are hidden in a sum over the sample, which summaries need not determine."""
    return kernel_factors(split(factors, x, support, facts).kernel)


def _refuse_improper(law: Law, bayes: Bayes, context: Context) -> None:
    """A kernel with no closed integral is tested numerically, once there are numbers."""
    if law.family or is_closed(law.density):
        return
    data = bayes.facts.data
    constant = data.put_in(product(partitioned(factors_of(law.density, bayes.facts), bayes.x)[0]))
    try:
        if not all(step.result.is_closed for step in bayes.eliminations) and not bayes.x.is_Matrix:
            whole = Joint([bayes.x], bayes.conditions, context.fresh())  # another order may leave fewer integrals
            total = data.put_in(product(whole.eliminate(whole.terms, [bayes.x, *whole.latent])[0]))
            constant = total if data.is_numeric(total) else constant
        if data.is_numeric(constant):
            evaluate(constant, data.values, 6)
    except Undefined:
        raise
    except DoesNotExist:
        message = "{} is improper: prior times likelihood has no finite integral"
        raise Improper(message, subject(bayes.x, bayes.conditions)) from None


def _tabulated(
    bayes: Bayes, rows: Sequence[tuple[Expr, Expr | None]], context: Context, like: Law | None = None
) -> Found:
    """`rows` are the points with their prior masses, or with None where the factors already hold the prior."""
    x, facts = bayes.x, bayes.facts
    likelihoods = [facts.tidy(value_at(bayes.factors, {x: point})) for point, _ in rows]
    products = [
        likelihood * plain(S.One if mass is None else mass)
        for likelihood, (_, mass) in zip(likelihoods, rows, strict=True)
    ]
    masses = _shares(products, facts)
    law: Law = TableLaw(x, [(point, mass) for (point, _), mass in zip(rows, masses, strict=True)])
    table = law
    if like and like.member and like.traits.is_binary:
        law = MemberLaw(x, type(like.member)(like.member.family, [masses[1]]))
    if found := by_values(bayes, [(point, weight) for (point, _), weight in zip(rows, products, strict=True)], law):
        return found

    def explain(work: Working) -> None:
        _show_averaged_likelihoods(work, bayes, [point for point, mass in rows if mass is not None], context)
        show_table(work, bayes, rows, likelihoods, table, law)

    return cited(x, bayes.conditions, law, explain)


def _show_averaged_likelihoods(work: Working, bayes: Bayes, points: list[Expr], context: Context) -> None:
    """Those rows' that another unknown has to be averaged out of, where one discrete value was seen."""
    x, model, (y, *more) = bayes.x, context.model, bayes.conditions.observed or [None]
    if (
        not bayes.eliminations
        or bayes.has_arrays
        or more
        or len(bayes.conditions.args) > 1
        or len(points) > FEW_VALUES + 1
    ):
        return
    if type(y) is not Symbol or not model.law_of(y).is_discrete or model.variables[x].parents:
        return
    if not (seen := context.data.put_in(bayes.conditions.observed[y])).is_Integer:
        return
    for point in points:
        if model.random_in(substitute(plain(model.law_of(y).density_everywhere()), {x: point, y: seen})):
            given, unseen = Conditions(observed(x, point)), context.without_values([x, y]).fresh()
            with suppress(CannotDerive, DoesNotExist), work.leaving_open([y]):
                answer = unseen.average(ProbabilityOf, Equal(y, seen), given)
                show_result(work, ProbabilityOf(Equal(y, seen), given, y), answer, unseen.facts(given))


def _mixed(bayes: Bayes, prior: MixtureLaw) -> Found:
    """Each component is updated by itself, and reweighted by how well it predicted the data."""
    x, facts = bayes.x, bayes.facts
    evidences, laws = [], []
    for weight, component in prior.components:
        evidence = average(bayes.factors, component, facts)
        if facts.sign(evidence.value) != 0:
            evidences.append((weight, component, facts.tidy(evidence.value)))
            laws.append(reweighted(component, bayes.factors, facts))
    weights = _shares([plain(weight) * evidence for weight, _, evidence in evidences], facts)
    law = MixtureLaw(x, list(zip(weights, laws, strict=True))) if len(laws) > 1 else laws[0]
    return cited(x, bayes.conditions, law, lambda work: show_mixture(work, bayes, evidences, weights, laws, law))


def reweighted(prior: Law, likelihood: list[Factor], facts: Facts) -> Law:
    """The law that is proportional to this one times the likelihood."""
    x = prior.variable
    if isinstance(prior, TableLaw):
        weights = [plain(mass) * value_at(likelihood, {x: plain(point)}) for point, mass in prior.atoms]
        return TableLaw(
            x, [(point, share) for (point, _), share in zip(prior.atoms, _shares(weights, facts), strict=True)]
        )
    support = prior.support.plain
    return normalise(factors_of(prior.density, facts) + likelihood, x, support, facts, prior.member).law()


def _without_shared_exponent(weights: list[Expr]) -> list[Expr]:
    """`exp(-(x - 1)²/2)` and `exp(-(x + 1)²/2)` are as `exp(x)` and `exp(-x)`."""
    powers = [[part for part in Mul.make_args(weight) if isinstance(part, exp)] for weight in weights]
    if len(weights) > FEW_VALUES or any(len(own) != 1 or size(own[0]) > LONG_EXPONENT for own in powers):
        return weights
    terms = [Add.make_args(own[0].args[0].expand()) for own in powers]
    common = Add(*(term for term in terms[0] if all(term in others for others in terms)))
    return [
        weight / own[0] * exp(Add(*all_) - common) for weight, own, all_ in zip(weights, powers, terms, strict=True)
    ]


def _length(formulas: list[Expr]) -> float:
    return sum(map(size, formulas))


def _shares(weights: list[Expr], facts: Facts) -> list[Expr]:
    """Each weight over their sum, with the factors that all have in common cancelled."""
    if all(facts.sign(weight) == 0 for weight in weights):
        raise Impossible("the product is zero everywhere")
    parts = [factors_of(weight, facts) for weight in weights if weight != 0]
    shared = product(
        factor for factor in parts[0] if all(factor in others for others in parts) and not factor[0].is_Number
    )
    weights = [weight / shared for weight in weights]
    weights = min(weights, _without_shared_exponent(weights), key=_length)
    total = Add(*weights)
    return [weight / total if len(weights) > 4 else facts.tidy(weight / total) for weight in weights]
