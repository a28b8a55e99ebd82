"""Questions that are answered member by member, against dense Gaussian algebra and enumeration."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import betaln, gammaln

from symbayes import Problem
from symbayes.errors import CannotDerive, CheckFailed, DoesNotExist

AUTOREGRESSION = """
x[t] ~ Normal(0.9 x[t-1], sd=0.7) for t in 1..T
y[t] ~ Normal(2 x[t] + 1, precision=4) for t in 1..T
given x[0] = 0.5
"""
SWITCHING = """
z[0] ~ Bernoulli(0.5)
z[t] ~ Bernoulli(0.9 if z[t-1] = 1 else 0.2) for t in 1..T
y[t] ~ Normal(2 z[t], var=1) for t in 1..T
"""


def value(problem, query):
    result = problem.derive(query)
    assert not result.unchecked
    return result.value


def conditioned(mean, covariance, design, noise, y):
    """The posterior mean and covariance of `x`, and the log evidence, where `y = design x + noise`."""
    spread = design @ covariance @ design.T + noise * np.eye(len(y))
    gain = covariance @ design.T @ np.linalg.inv(spread)
    evidence = stats.multivariate_normal(design @ mean, spread).logpdf(y)
    return mean + gain @ (y - design @ mean), covariance - gain @ design @ covariance, evidence


def autoregression(y):
    steps = np.arange(len(y))
    shocks = 0.7 * np.tril(0.9 ** np.subtract.outer(steps, steps).astype(float))
    return conditioned(0.5 * 0.9 ** (steps + 1), shocks @ shocks.T, 2 * np.eye(len(y)), 0.25, np.array(y) - 1)


def test_a_chain_that_starts_from_a_constant():
    y = [1.2, 3.1, 2.2, 0.4]
    problem, (mean, covariance, evidence) = Problem(AUTOREGRESSION).given(y=y), autoregression(y)
    step = np.array([0, 0, -1, 1])
    wanted = {
        "E[x[2] | y]": mean[1],
        "Cov[x[1], x[3] | y]": covariance[0, 2],
        "Var[sum(x) | y]": covariance.sum(),
        "P(x[4] > x[3] | y)": stats.norm.cdf(step @ mean / math.sqrt(step @ covariance @ step)),
        "E[exp(x[2]) | y]": math.exp(mean[1] + covariance[1, 1] / 2),
        "E[x[3] | y[1..3]]": autoregression(y[:3])[0][2],
        "log(p(y))": evidence,
    }
    assert {query: value(problem, query) for query in wanted} == pytest.approx(wanted, rel=1e-10)


def test_a_long_chain_keeps_its_digits():
    y = np.random.default_rng(1).normal(1, 3, 200).round(2).tolist()
    problem, (mean, covariance, evidence) = Problem(AUTOREGRESSION).given(y=y), autoregression(y)
    found = [value(problem, query) for query in ("E[x[90] | y]", "Var[x[90] | y]", "log(p(y))")]
    assert found == pytest.approx([mean[89], covariance[89, 89], evidence], rel=1e-10)


def test_a_chain_of_the_second_order():
    y = [1.2, 3.1, 2.2, 4.4, 5]
    problem = Problem("""
        x[1] ~ Normal(0, var=4)
        x[2] ~ Normal(0, var=4)
        x[t] ~ Normal(2 x[t-1] - x[t-2], var=0.1) for t in 3..T
        y[t] ~ Normal(x[t], var=1) for t in 1..T
    """).given(y=y)
    shocks = np.linalg.inv(np.vstack([np.eye(5)[:2] / 2, np.diff(np.eye(5), 2, axis=0) / math.sqrt(0.1)]))
    mean, covariance, _ = conditioned(np.zeros(5), shocks @ shocks.T, np.eye(5), 1, y)
    found = [value(problem, "E[x[5] | y]"), value(problem, "Cov[x[2], x[5] | y]")]
    assert found == pytest.approx([mean[4], covariance[1, 4]], rel=1e-10)


def test_an_entry_of_a_chain_of_vectors():
    y, move, noise = [1, 2, 4], np.array([[1, 1], [0, 1]]), np.array([[1, 0.2], [0.2, 2]])
    problem = Problem("""
        x[0] ~ MVNormal([0, 0], cov=[[1, 0], [0, 1]])
        x[t] ~ MVNormal(F x[t-1], cov=Q) for t in 1..T
        y[t] ~ Normal(x[t][1], var=1) for t in 1..T
        given F = [[1, 1], [0, 1]], Q = [[1, 0.2], [0.2, 2]], y = [1, 2, 4]
    """)
    paths = np.linalg.inv(np.eye(8) - np.kron(np.eye(4, k=-1), move))
    shocks = np.kron(np.diag([1, 0, 0, 0]), np.eye(2)) + np.kron(np.diag([0, 1, 1, 1]), noise)
    mean, covariance, evidence = conditioned(np.zeros(8), paths @ shocks @ paths.T, np.eye(8)[2::2], 1, y)
    found = [value(problem, query) for query in ("E[x[3][2] | y]", "Var[x[3][2] | y]", "log(p(y))")]
    assert found == pytest.approx([mean[7], covariance[7, 7], evidence], rel=1e-10)


def test_a_finite_chain_agrees_with_all_its_paths():
    y = [0.1, 2.2, 1.7, 0.3]
    paths = np.array(list(product((0, 1), repeat=5)))
    moves = stats.bernoulli.pmf(paths[:, 1:], np.where(paths[:, :-1], 0.9, 0.2))
    weights = 0.5 * (moves * stats.norm.pdf(y, 2 * paths[:, 1:])).prod(axis=1)
    shares, problem = weights / weights.sum(), Problem(SWITCHING).given(y=y)
    wanted = {
        "P(z[2] = 1 | y)": shares @ paths[:, 2],
        "P(z[2] = 1 and z[3] = 1 | y)": shares @ (paths[:, 2] * paths[:, 3]),
        "P(z[3] = 1 | z[2] = 0, y)": shares @ (paths[:, 3] > paths[:, 2]) / (shares @ (1 - paths[:, 2])),
        "p(y)": weights.sum(),
    }
    assert {query: value(problem, query) for query in wanted} == pytest.approx(wanted, rel=1e-10)


def test_a_mixture_agrees_with_all_its_labellings():
    y = np.array([0, 3, 5, 1])
    problem = Problem("""
        w ~ Dirichlet([1, 2])
        mu[k] ~ Gamma(shape=k, rate=1) for k in 1..2
        z[i] ~ Categorical(w) for i in 1..n
        y[i] ~ Poisson(mu[z[i]]) for i in 1..n
    """).given(y=y.tolist())
    second = np.array(list(product((0, 1), repeat=4)))
    shapes, rates = np.array([1 + (1 - second) @ y, 2 + second @ y]), 1 + np.array([4 - second.sum(1), second.sum(1)])
    weights = np.exp(betaln(rates[0], 1 + rates[1]) + (gammaln(shapes) - shapes * np.log(rates)).sum(axis=0))
    found = [value(problem, "P(z[2] = 2 | y)"), value(problem, "E[mu[2] | y]")]
    assert found == pytest.approx([second[:, 1], shapes[1] / rates[1]] @ weights / weights.sum(), rel=1e-10)


def test_data_that_no_path_gives_are_impossible():
    problem = Problem("""
        z[1] ~ Categorical([1, 0])
        z[t] ~ Categorical(A[z[t-1]]) for t in 2..T
        y[t] ~ Categorical(A[z[t]]) for t in 1..T
        given A = [[1, 0], [0, 1]], y = [1, 2]
    """)
    with pytest.raises(DoesNotExist, match="impossible"):
        problem.derive("P(z[2] = 1 | y)")


def test_a_chain_with_no_closed_step_is_refused():
    problem = Problem(AUTOREGRESSION.replace("Normal(2 x[t] + 1, precision=4)", "Poisson(exp(x[t]))"))
    with pytest.raises(CannotDerive, match="closed form"):
        problem.given(y=[1, 2, 0]).derive("x[2] | y")


def test_the_checker_catches_a_wrong_step(monkeypatch):
    from symbayes.derive.stepwise.pieces import Integrator

    right = Integrator.__call__

    def wrong(self, piece, x):
        found = right(self, piece, x)
        return found._replace(statistics={key: number * 1001 / 1000 for key, number in found.statistics.items()})

    monkeypatch.setattr(Integrator, "__call__", wrong)
    with pytest.raises(CheckFailed):
        value(Problem(AUTOREGRESSION).given(y=[1.2, 3.1, 2.2, 0.4] * 40), "E[x[80] | y]")
