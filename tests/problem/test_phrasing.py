"""Working takes the way that a lecturer would, and says nothing idle."""

import pytest

from tests.problem.test_printed_numbers import last

UNIFORM = "theta ~ Beta(1, 1); y ~ Binomial(n, theta); given n = 5, y = 4; "
JOINT = "p(mu, v) ∝ 1/v for v > 0; x[i] ~ Normal(mu, var=v) for i in 1..n; derive E[v | x]; "
COUNTS = "theta ~ Gamma(a, rate=b); y[i] ~ Poisson(theta) for i in 1..n; "


@pytest.mark.parametrize(
    ("script", "wanted", "unwanted"),
    [
        (
            "p(mu, s) ∝ 1/s for s > 0; x[i] ~ Normal(mu, sd=s) for i in 1..n; "
            "given n = 10, mean(x) = 5.2, sd(x) = 1.3; derive equal_tail(mu | x, level=0.95)",
            "(4.270, 6.130)",
            "provided",
        ),
        (UNIFORM + "derive P(theta > 0.5 | y); derive P(theta <= 0.5 | y)", "1 - P(θ > 0.5 | y)", "∫"),
        (UNIFORM + "derive p(y); derive bayes_factor(theta = 0.5 | y)", "From above", "∫"),
        (
            "tau ~ Gamma(shape=4, rate=7.625); derive equal_tail(1/sqrt(tau), level=0.9)",
            "in reverse order",
            "Jacobian",
        ),
        (
            "mu ~ flat; a[j] ~ Normal(mu, var=t^2) for j in 1..J; y[j] ~ Normal(a[j], var=v) for j in 1..J; "
            "derive mu | y",
            "variance t² + v",
            "∫",
        ),
        (
            "mu ~ fit(Normal, E[mu] = 50, P(mu < 60) = 0.9); x ~ Normal(mu, sd=4); derive mu; given x = 58; "
            "derive mu | x",
            "v ≈ 60.89",
            "Φ",
        ),
        (JOINT + "derive E[E[v | x] | mu, v]", "is biased upwards", "S > 0"),
        (JOINT + "derive E[mean(x) | mu, v]", "So this estimator of μ is unbiased.", "bias "),
        (JOINT + "derive E[x[1] | mu, v]", "= μ", "estimator"),
        (COUNTS + "derive Var[mean(y) | theta]; derive 1/fisher(theta | y)", "This is the same as Var[", "∫"),
        (COUNTS + "derive limit(limit(E[theta | y], a, 0), b, 0)", "from the inside out", "Hence lim"),
        (
            "theta ~ Normal(0, var=5); x[i] ~ Normal(theta, var=1) for i in 1..n; u ~ Normal(theta, var=3); "
            "given n = 10, mean(x) = 1.873; derive theta | x, u >= 3",
            "exp(-(θ - 1.836)²/(2 · 0.09804))",
            ") θ²",
        ),
        ("theta ~ Beta(1/2, 1/2); derive log(theta/(1 - theta))", "= e^(u/2)/(π (e^u + 1)) ◀", "Hence"),
    ],
)
def test_the_working(script, wanted, unwanted):
    text, _ = last(script)
    assert wanted in text
    assert unwanted not in text
