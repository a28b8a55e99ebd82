"""Priors, likelihoods, parameters and data drawn at random, against brute-force quadrature."""

import random

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from symbayes import Problem


def number(rng, low, high):
    return round(rng.uniform(low, high), 1)


def positive_prior(rng):
    a, b = number(rng, 2.5, 5), number(rng, 0.5, 3)
    return rng.choice(
        [
            (f"Gamma(shape={a}, rate={b})", stats.gamma(a, scale=1 / b)),
            (f"InverseGamma({a + 3}, scale={b})", stats.invgamma(a + 3, scale=b)),
            (f"LogNormal({b - 1:.1f}, sdlog=0.5)", stats.lognorm(0.5, scale=np.exp(round(b - 1, 1)))),
            (f"Weibull(shape={a}, scale={b})", stats.weibull_min(a, scale=b)),
            (f"Exponential(mean={b})", stats.expon(scale=b)),
            (f"Normal({b}, sd=1) for theta > 0", stats.truncnorm(-b, np.inf, loc=b)),
            (f"Uniform({b}, {b + a:.1f})", stats.uniform(b, a)),
        ]
    )


def unit_prior(rng):
    a, b = number(rng, 1, 5), number(rng, 1, 5)
    return rng.choice(
        [
            (f"Beta({a}, {b})", stats.beta(a, b)),
            ("Uniform(0.2, 0.9)", stats.uniform(0.2, 0.7)),
            ("curve(0: 0, 0.3: 2, 1: 0)", stats.triang(0.3)),
        ]
    )


def real_prior(rng):
    m, s = number(rng, -2, 2), number(rng, 0.5, 3)
    return rng.choice(
        [
            (f"Normal({m}, sd={s})", stats.norm(m, s)),
            (f"Laplace({m}, {s})", stats.laplace(m, s)),
            (f"StudentT(6, location={m}, scale={s})", stats.t(6, m, s)),
            (f"Logistic({m}, {s})", stats.logistic(m, s)),
        ]
    )


LIKELIHOODS = [
    (positive_prior, "Poisson(2 theta)", lambda t: stats.poisson(2 * t)),
    (positive_prior, "Exponential(rate=theta)", lambda t: stats.expon(scale=1 / t)),
    (positive_prior, "Gamma(shape=2, scale=theta)", lambda t: stats.gamma(2, scale=t)),
    (positive_prior, "Normal(1, var=theta)", lambda t: stats.norm(1, np.sqrt(t))),
    (positive_prior, "Pareto(shape=theta + 1, minimum=1)", lambda t: stats.pareto(t + 1)),
    (positive_prior, "Laplace(0, theta)", lambda t: stats.laplace(0, t)),
    (unit_prior, "Binomial(7, theta)", lambda t: stats.binom(7, t)),
    (unit_prior, 'NegativeBinomial(2, theta, counts="failures")', lambda t: stats.nbinom(2, t)),
    (real_prior, "Normal(theta, sd=1.5)", lambda t: stats.norm(t, 1.5)),
    (real_prior, "LogNormal(theta, varlog=1)", lambda t: stats.lognorm(1, scale=np.exp(t))),
    (real_prior, "Bernoulli(1/(1 + exp(-theta)))", lambda t: stats.bernoulli(1 / (1 + np.exp(-t)))),
]


def drawn(seed):
    """A problem, and its unnormalised posterior on a fine grid."""
    rng = random.Random(seed)
    prior_of, likelihood, law = LIKELIHOODS[seed % len(LIKELIHOODS)]
    text, prior = prior_of(rng)
    sample = law(prior.ppf(rng.uniform(0.2, 0.8))).rvs(rng.randint(1, 5), random_state=seed)
    data = [round(float(x), 2) + 0.01 if isinstance(x, np.floating) else int(x) for x in sample]
    data = [round(x, 2) for x in data]
    problem = Problem(f"theta ~ {text}\nx[i] ~ {likelihood} for i in 1..n\ngiven x = {data}")
    grid = prior.ppf(stats.norm.cdf(np.linspace(-7, 7, 40001)))
    at = law(grid)
    logs = sum(at.logpmf(x) if hasattr(at, "pmf") else at.logpdf(x) for x in data)
    return problem, grid, np.exp(logs) * stats.norm.pdf(np.linspace(-7, 7, 40001)) * 14 / 40000


@pytest.mark.parametrize("seed", range(44))
def test_agrees_with_quadrature(seed):
    problem, grid, weights = drawn(seed)
    evidence, mean = weights.sum(), np.average(grid, weights=weights)
    cdf = integrate.cumulative_trapezoid(weights, initial=0) / evidence
    median = optimize.brentq(lambda t: np.interp(t, grid, cdf) - 0.5, grid[0], grid[-1])
    expected = {
        "p(x)": evidence,
        "E[theta | x]": mean,
        "Var[theta | x]": np.average((grid - mean) ** 2, weights=weights),
        "median(theta | x)": median,
        f"P(theta < {mean:.3f} | x)": np.interp(round(mean, 3), grid, cdf),
    }
    for query, value in expected.items():
        result = problem.derive(query)
        assert result.value == pytest.approx(value, rel=2e-5, abs=1e-7), query
    assert result.steps


def random_loss(rng):
    a, b, c = number(rng, 0.5, 3), number(rng, 0.5, 3), number(rng, 0.1, 0.6)
    return rng.choice(
        [
            (f"{a} (t - theta)^2", lambda d: a * d**2),
            (f"{a} max(t - theta, 0) + {b} max(theta - t, 0)", lambda d: np.where(d > 0, a * d, -b * d)),
            (f"{a} I(abs(t - theta) > {c})", lambda d: a * (np.abs(d) > c)),
            (f"({a} if t > theta else {b}) (t - theta)^2", lambda d: np.where(d > 0, a, b) * d**2),
            (f"min(abs(t - theta), {b})", lambda d: np.minimum(np.abs(d), b)),
            (f"max(abs(t - theta) - {c}, 0)", lambda d: np.maximum(np.abs(d) - c, 0)),
            (f"1 - exp(-{b} (t - theta)^2)", lambda d: 1 - np.exp(-b * d**2)),
        ]
    )


POSTERIORS = [
    ("Beta(2, 7)", [(1, stats.beta(2, 7))]),
    ("Gamma(shape=2.5, rate=2)", [(1, stats.gamma(2.5, scale=0.5))]),
    ("0.4 Normal(-1, sd=0.3) + 0.6 Normal(2, sd=1)", [(0.4, stats.norm(-1, 0.3)), (0.6, stats.norm(2, 1))]),
    ("Exponential(rate=1.5)", [(1, stats.expon(scale=1 / 1.5))]),
]


@pytest.mark.parametrize("seed", range(20))
def test_no_point_of_a_fine_grid_beats_the_estimate(seed):
    rng = random.Random(seed)
    text, components = POSTERIORS[seed % len(POSTERIORS)]
    (first, f), (second, g) = random_loss(rng), random_loss(rng)
    problem = Problem(f"theta ~ {text}\nlet K(t, theta) = {first} + 0.5 ({second})")
    levels = (np.arange(20000) + 0.5) / 20000
    points = np.concatenate([law.ppf(levels) for _, law in components])
    weights = np.repeat([weight for weight, _ in components], len(levels))

    def risk(t):
        return np.average(f(t - points) + 0.5 * g(t - points), weights=weights)

    best = problem.derive("estimate(theta, loss=K)").value
    assert risk(best) <= min(map(risk, np.linspace(points.min(), points.max(), 300))) + 5e-4
    assert problem.derive("expected_loss(theta, loss=K)").value == pytest.approx(risk(best), rel=2e-3)
