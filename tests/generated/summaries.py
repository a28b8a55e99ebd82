"""Queries about distributions and their summaries."""

from fractions import Fraction

import numpy as np

from tests.generated import measures
from tests.generated.brute import NOTHING, Missing, Unsure, World
from tests.generated.measures import agree
from tests.generated.subjects import Draft
from tests.generated.terms import combine, compare, constant

# Distributions


def distribution(pick):
    term, evidence = pick.unknown(continuous=True)
    sequential = len(evidence.texts) > 1 and not evidence.events and pick.chance(0.7)
    text = f"sequential({term.text}{evidence.bar})" if sequential else term.text + evidence.bar
    return Draft(text, lambda world: f"family {measures.named_family(world, term, evidence)[0]}")


def check_distribution(pick):
    term, evidence = pick.unknown(continuous=True)
    name, parameters = measures.named_family(pick.world, term, evidence)
    exact = [Fraction(value).limit_denominator(2000) for value in parameters]
    if name == "other" or not np.allclose(list(map(float, exact)), parameters, rtol=1e-11, atol=1e-12):
        raise Unsure
    if pick.chance(0.3) and pick.model.laws[term.text][0].text.startswith(name):
        first = {"Normal": "mean", "Gamma": "shape", "Beta": "a"}[name]
        return Draft(f'parameter({term.text}{evidence.bar}, name="{first}")', lambda world: float(exact[0]))
    holds = pick.chance(0.5)
    exact[pick.one([0, 1])] += Fraction(not holds, 50)
    law = {"Normal": "Normal({}, var={})", "Gamma": "Gamma({}, rate={})", "Beta": "Beta({}, {})"}[name].format(*exact)
    return Draft(f"{term.text}{evidence.bar} ~ {law}", lambda world: holds, keyword="check")


def proper(pick):
    term, evidence = pick.unknown()
    if term.text not in pick.model.improper:
        raise Unsure

    def holds(world):
        try:
            return bool(world.cloud(evidence, term))
        except Missing:
            return False

    return Draft(f"proper({term.text}{evidence.bar})", holds, keyword="check")


def density(pick):
    quantity = pick.quantity(lambda each: each.term.text in pick.model.laws and (each.discrete or not each.atoms))
    evidence, value = pick.evidence(quantity.term, about_it=False), pick.model.datum(quantity)
    pick.require_proper(evidence)
    text = f"p({quantity.term.text} = {value:g}{evidence.bar})"
    return Draft(text, lambda world: world.density(quantity.term, evidence)(value)[0])


def marginal_likelihood(pick):
    data = pick.one(pick.model.data)
    if pick.model.improper or pick.model.features & {"summaries", "atom"}:
        raise Unsure
    return Draft(f"log(p({data.texts[0]}))", lambda world: np.log(world.cloud(data).mass))


def cdf(pick):
    term, evidence = pick.unknown()
    if pick.unknowns(evidence) != [term.text] or not evidence.values:
        raise Unsure
    value = pick.model.datum(pick.quantity(lambda each: each.term is term))
    return Draft(f"F({value:g}{evidence.bar})", lambda w: w.mean(compare(term, "<=", constant(value)), evidence))


def laplace(pick):
    term, evidence = pick.unknown(continuous=True)
    moment = pick.one(["E", "Var"])

    def approximation(world):
        mode = measures.mode(world, term, evidence, interior=True)
        variance = 1 / measures.curvature(world, world.density(term, evidence), mode)
        return [mode, variance]

    if not agree(approximation(World(pick.model, False)), found := approximation(pick.world), 1e-6):
        raise Unsure
    return Draft(f"{moment}[laplace({term.text}{evidence.bar})]", lambda world: found[moment == "Var"])


# Summaries


def mean(pick):
    term, evidence = pick.subject()
    return Draft(f"E[{term.text}{evidence.bar}]", lambda world: world.mean(term, evidence))


def variance(pick):
    term, evidence = pick.subject()
    if pick.chance(0.25):
        return Draft(f"SD[{term.text}{evidence.bar}]", lambda world: measures.deviation(world, term, evidence))
    return Draft(f"Var[{term.text}{evidence.bar}]", lambda world: measures.covariance(world, term, term, evidence))


def covariance(pick):
    first = pick.quantity().term
    second = pick.quantity(lambda each: each.term.text != first.text).term
    evidence, scaled = pick.evidence(combine(first, "+", second)), pick.chance(0.3)

    def value(world):
        scale = np.prod([measures.deviation(world, term, evidence) for term in (first, second)]) if scaled else 1
        return measures.covariance(world, first, second, evidence) / scale

    return Draft(f"{'Corr' if scaled else 'Cov'}[{first.text}, {second.text}{evidence.bar}]", value)


def probability(pick):
    event = pick.event()
    evidence = pick.evidence(event)
    pick.require_proper(evidence)
    return Draft(f"P({event.text}{evidence.bar})", lambda world: world.mean(event, evidence))


def mode(pick):
    quantity = pick.quantity(lambda each: each.discrete or (each.plain and not each.atoms))
    term, evidence = quantity.term, pick.evidence(quantity.term)
    pick.require_proper(evidence)
    if quantity.discrete:
        return Draft(f"mode({term.text}{evidence.bar})", lambda w: measures.best(*measures.masses(w, term, evidence)))
    return Draft(f"mode({term.text}{evidence.bar})", lambda world: measures.mode(world, term, evidence))


def tied_mode(pick):
    term = pick.quantity(lambda each: each.discrete).term
    tie = measures.best(*measures.masses(pick.world, term, NOTHING))
    if pick.model.improper or not isinstance(tie, measures.Tie):
        raise Unsure
    return Draft(f"mode({term.text})", lambda world: tie)


def quantile(pick):
    term, evidence = pick.subject(varied=0.2)
    pick.require_proper(evidence)
    subject, p = term.text + evidence.bar, pick.one([0.1, 0.25, 0.8, 0.9, 0.95])
    choices = [(f"median({subject})", 0.5), (f"quantile({subject}, p={p})", p)] * 2
    choices += [(f"upper_bound({subject}, level=0.9)", 0.9), (f"lower_bound({subject}, level=0.9)", 0.1)]
    text, level = pick.one(choices)
    return Draft(text, lambda world: measures.quantile(world, term, evidence, level))


def equal_tail(pick):
    term, evidence = pick.unknown()
    text = f"equal_tail({term.text}{evidence.bar}, level=0.9)"
    return Draft(text, lambda world: [measures.quantile(world, term, evidence, p) for p in (0.05, 0.95)])


def hpd(pick):
    (term, evidence), level = pick.unknown(continuous=True), pick.one([0.5, 0.8, 0.9])
    return Draft(f"hpd({term.text}{evidence.bar}, level={level})", lambda w: measures.highest(w, term, evidence, level))


def mle(pick):
    term, evidence = pick.parameter(continuous=True)
    data = set(evidence.values).union(*(event.names for event in evidence.events))
    if set(pick.model.ancestors(data)) - data != {term.text}:
        raise Unsure  # books differ on whether other unknowns are integrated out or maximised over
    if pick.chance(0.6):
        return Draft(f"mle({term.text}{evidence.bar})", lambda world: measures.mle(world, term, evidence))

    def information(world):
        place = measures.mle(world, term, evidence)
        return measures.curvature(world, measures.likelihood(world, term, evidence), place)

    return Draft(f"observed_information({term.text}{evidence.bar})", information)


# How often each is tried. One that suits few models is tried more often.
QUERIES = {
    distribution: 2.5,
    check_distribution: 5,
    proper: 8,
    density: 3,
    marginal_likelihood: 2,
    cdf: 2,
    laplace: 1.5,
    mean: 12,
    variance: 5,
    covariance: 4,
    probability: 12,
    mode: 3,
    tied_mode: 4,
    quantile: 4,
    equal_tail: 1,
    hpd: 2,
    mle: 4,
}
