"""Problems with vectors and matrices, against the textbook formulas worked out in NumPy and SciPy."""

import re

import numpy as np
import pytest
from numpy.linalg import inv
from scipy import integrate, optimize, stats

ROWS = np.array([[1, 2], [-1, 0.5], [2, 1.5], [0.5, 0], [0.25, 1]])
PSI = np.array([[2, 0.5], [0.5, 1]])


def assert_values(outcomes, *expected):
    assert len(outcomes) == len(expected)
    for outcome, wanted in zip(outcomes, expected, strict=True):
        np.testing.assert_allclose(outcome.value, wanted, rtol=1e-8)


def test_regression_on_a_long_design_matrix(run):
    random = np.random.default_rng(1)
    X = np.c_[np.ones(200), random.normal(size=(200, 3)).round(2)]
    y = (X @ [1, 2, -1, 0.5] + random.normal(size=200)).round(2)
    fit = np.linalg.lstsq(X, y)[0]
    s2 = np.sum((y - X @ fit) ** 2) / 196
    new = np.array([1, 0.5, -1, 2])
    outcomes = run(f"""
        p(beta, s2) ∝ 1/s2 for s2 > 0
        y ~ MVNormal(X beta, cov=s2 Identity(n))
        z ~ Normal(x0' beta, var=s2)
        given X = {X.tolist()}, y = {y.tolist()}, x0 = {new.tolist()}
        derive E[beta | y]
        derive equal_tail(beta[2] | y, level=0.9)
        derive E[s2 | y]
        derive P(z > 4 | y)""")
    slope = stats.t(196, fit[1], np.sqrt(s2 * inv(X.T @ X)[1, 1]))
    predictive = stats.t(196, new @ fit, np.sqrt(s2 * (1 + new @ inv(X.T @ X) @ new)))
    assert_values(outcomes, fit, slope.interval(0.9), s2 * 196 / 194, predictive.sf(4))


def test_marginal_likelihood_of_a_regression(run):
    X, y, L = np.c_[np.ones(5), ROWS[:, 0]], ROWS[:, 1], PSI
    outcomes = run(f"""
        s2 ~ InverseGamma(3, scale=2)
        beta ~ MVNormal([1, 0], precision=L/s2)
        y ~ MVNormal(X beta, cov=s2 Identity(n))
        given X = {X.tolist()}, y = {y.tolist()}, L = {L.tolist()}
        derive p(y)""")
    assert_values(outcomes, stats.multivariate_t(X @ [1, 0], (np.eye(5) + X @ inv(L) @ X.T) * 2 / 3, 6).pdf(y))


def test_normal_inverse_wishart(run):
    mean, m = ROWS.mean(axis=0), np.array([0, 1])
    scale = PSI + 4 * np.cov(ROWS.T) + 10 / 7 * np.outer(mean - m, mean - m)
    centre = (2 * m + 5 * mean) / 7
    outcomes = run(f"""
        Sigma ~ InverseWishart(5, scale={PSI.tolist()})
        mu ~ MVNormal([0, 1], cov=Sigma/2)
        x[i] ~ MVNormal(mu, cov=Sigma) for i in 1..n
        z ~ MVNormal(mu, cov=Sigma)
        given x = {ROWS.tolist()}
        derive E[mu | x]
        derive Var[mu | x]
        derive E[Sigma | x]
        derive P(Sigma[1, 1] > 1 | x)
        derive p(z = [1, 1] | x)
        derive (mu, Sigma) | x""")
    assert outcomes.pop().family == "NormalInverseWishart"
    predictive = stats.multivariate_t(centre, scale * 8 / (7 * 9), 9)
    diagonal = stats.invgamma(9 / 2, scale=scale[0, 0] / 2)
    assert_values(outcomes, centre, scale / 49, scale / 7, diagonal.sf(1), predictive.pdf([1, 1]))


def test_summaries_stand_for_a_sample_of_vectors(run):
    model = f"""
        Lambda ~ Wishart(4, scale={PSI.tolist()})
        mu ~ MVNormal([0, 0], precision=2 Lambda)
        x[i] ~ MVNormal(mu, precision=Lambda) for i in 1..n
        given n = 10, mean(x) = [1, 2], sum((x - mean(x)) (x - mean(x))') = [[4, 1], [1, 3]]
        derive E[Lambda | x]"""
    assert_values(run(model), 14 * inv(inv(PSI) + [[4, 1], [1, 3]] + 20 / 12 * np.outer([1, 2], [1, 2])))


def test_functions_of_a_dirichlet(run):
    outcomes = run("""
        theta ~ Dirichlet([1, 2, 3])
        y ~ Multinomial(n, theta)
        z ~ Multinomial(4, theta)
        given y = [3, 4, 5]
        derive p(z = [1, 1, 2] | y)
        derive median(theta[1]/theta[2] | y)
        derive P(theta[1] - theta[2] > 0.1 | y)
        derive P(z[1] = 0 | y)""")
    posterior = stats.dirichlet([4, 6, 8])
    lead = integrate.dblquad(lambda a, b: posterior.pdf([a, b, 1 - a - b]), 0, 0.45, lambda b: b + 0.1, lambda b: 1 - b)
    counts = stats.dirichlet_multinomial([4, 6, 8], 4).pmf([1, 1, 2])
    assert_values(outcomes, counts, stats.betaprime(4, 6).median(), lead[0], stats.betabinom(4, 4, 14).pmf(0))


def test_a_normal_vector_given_one_entry(run):
    outcomes = run("""
        x ~ MVNormal([1, 2], cov=[[1, 1], [1, 4]])
        derive P(x[1] > 0 | x[2] = 3)
        derive SD[2 x[1] - x[2]]""")
    assert_values(outcomes, stats.norm(1.25, np.sqrt(0.75)).sf(0), 2)


def test_joint_mode_and_mean_of_two_numbers(run):
    x = np.array([11.2, 9.4, 12.8, 10.9])

    def height(point):
        mu, s2 = point
        prior = stats.invgamma(3, scale=4).logpdf(s2) + stats.norm(10, 2).logpdf(mu)
        return -prior - stats.norm(mu, np.sqrt(s2)).logpdf(x).sum()

    (outcome,) = run(f"""
        s2 ~ InverseGamma(3, scale=4)
        mu ~ Normal(10, var=4)
        x[i] ~ Normal(mu, var=s2) for i in 1..n
        given x = {x.tolist()}
        derive mode((mu, s2) | x)""")
    best = optimize.minimize(height, [11, 1], method="Nelder-Mead", tol=1e-12).x
    np.testing.assert_allclose(outcome.value, best, rtol=1e-5)


def test_regions(run):
    ellipsoid, level = run("""
        x ~ MVStudentT(7, location=[0, 1, 2], shape=[[2, 1, 0], [1, 2, 0], [0, 0, 1]])
        derive hpd(x, level=0.9)
        theta ~ Dirichlet([4, 6, 8])
        derive hpd(theta, level=0.9)""")
    assert f"{3 * stats.f(3, 7).ppf(0.9):.4g}" in " ".join(step.latex for step in ellipsoid.steps)
    posterior = stats.dirichlet([4, 6, 8])
    heights = posterior.pdf(posterior.rvs(100_000, random_state=1).T)
    (found,) = (step.latex for step in level.steps if step.latex.startswith(r"c \approx"))
    assert float(found.split()[-1]) == pytest.approx(np.quantile(heights, 0.1), rel=0.03)


def test_claims_of_any_size(run):
    outcomes = run("""
        mu ~ MVNormal(m, cov=V)
        x[i] ~ MVNormal(mu, cov=Sigma) for i in 1..n
        check E[mu | x] = m + V (V + Sigma/n)^-1 (mean(x) - m)
        check det(Identity(k) + V Sigma) = det(Identity(k) + Sigma V)
        check V Sigma = Sigma V
        check Var[mu | x] = V^-1 + n Sigma^-1
        check mu | x ~ MVNormal(E[mu | x], cov=V^-1 + n Sigma^-1)
        check trace(V Sigma) = trace(V) trace(Sigma)""")
    assert [outcome.verdict for outcome in outcomes] == ["proved", "confirmed", *["refuted"] * 4]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("x ~ MVNormal([0, 0], cov=[[1, 2], [0, 1]])", "symmetric"),
        ("x ~ MVNormal([0, 0], cov=[[1, 2], [2, 1]])", "positive definite"),
        ("x ~ MVNormal([0, 0, 0], cov=[[1, 0], [0, 1]])", "3 by 3"),
        ("x ~ MVNormal(m, cov=V)\ngiven m = [0, 0], V = [[1, 2], [2, 1]]", "positive definite"),
        ("x ~ Categorical([0.5, 0.6])", "add up to"),
        ("x ~ Dirichlet([1, 0])", "positive"),
        ("t ~ Dirichlet([1, 1])\ny ~ Multinomial(5, t)\ngiven y = [1, 2]", "add up to 5"),
        ("t ~ Dirichlet([1, 1])\ny ~ Multinomial(n, t)\ngiven y = [1, 2, 3]", "length 2"),
        ("t ~ Dirichlet([1, 1])\ny ~ Multinomial(n, t)\ngiven y = [1.5, 2]", "counts|rules out"),
        ("t ~ Dirichlet([1, 1])\nderive E[t[3]]", "no entry 3"),
        ("t ~ Dirichlet([1, 1])\nderive median(t)", "one number at a time"),
        ("t ~ Dirichlet([0.5, 2])\nderive mode(t)", "does not exist"),
        ("derive [[1, 2], [3]]", "same length"),
        ("derive [1, 2] [3, 4]", "cannot multiply"),
        ("derive [[1, 2], [2, 4]]^-1", "singular"),
        ("W ~ InverseWishart(3, scale=Identity(2))\nderive E[W]", "does not exist"),
        (
            "b ~ flat\ny ~ MVNormal(X b, cov=Identity(3))\n"
            "given X = [[1, 2], [2, 4], [3, 6]], y = [1, 2, 4]\nderive b | y",
            "improper",
        ),
    ],
)
def test_bad_input_is_refused(run, script, message):
    (outcome,) = run(script, allow_errors=True)
    assert re.search(message, outcome.error or "")


def test_lists_as_vectors(run):
    outcomes = run("""
        derive mean([1, 2, 6])
        given a = [1, 2]
        derive a' a
        derive [[2, 1], [1, 2]]^-1 a
        derive det(a a' + Identity(2))""")
    assert_values(outcomes, 3, 5, np.linalg.solve([[2, 1], [1, 2]], [1, 2]), np.linalg.det([[2, 2], [2, 5]]))


def test_a_mode_on_the_edge_of_the_simplex(run):
    script = "t ~ Dirichlet([1, 1, 1])\ny ~ Multinomial(n, t)\ngiven y = [0, 3, 1]\nderive mode(t | y)"
    assert_values(run(script), [0, 0.75, 0.25])
