"""Refutations name the slip. The expected slips are model-labelled, from each misprint beside its correction."""

import re
from pathlib import Path

import pytest

from symbayes.problem.session import Session

CASES = Path(__file__).parents[1] / "acceptance" / "verify.cases"
MISPRINTS = {
    "gamma-x-log-x": "off by one (ψ(a) should be ψ(a + 1))",
    "normal-mgf-half": "a missing factor 1/2",
    "scaled-gamma-density": "a wrong symbol (b/a should be b/c)",
    "scaled-gamma-multiplier": "a wrong symbol (b X should be c X)",
    "bernoulli-kl-repeated-term": "a repeated term",
    "tail-bound-as-equality": "= for ≤",
    "chi-squared-sum-unsquared": "a missing square",
    "joint-without-beta-function": "a missing factor, 1/B(α₀, β₀)",
    "dirichlet-covariance-diagonal": "a wrong index",
    "equals-for-proportional": "= for ∝",
    "normal-density-sign": "a wrong sign",
    "information-about-variance": "the information about σ",
    "marginal-flipped-likelihood": "a reversed condition",
    "beta-constant-plus": "a sum for a product",
    "constant-left-after-cancelling": "an extra factor, 1/(δ B(α, β))",
    "beta-binomial-variance": "a missing factor, α + β + n",
    "weibull-variance-bracket": "a misplaced bracket",
    "inverse-gamma-sd": "off by one (α - 1 should be α - 2)",
    "negative-binomial-mean": "a probability for its complement",
    "student-constant": "Γ(ν) should be Γ(ν/2)",
    "student-entropy-scale-sign": "a wrong sign",
    "predictive-variance-squared-scale": "the scale is squared",
    "kl-as-difference-of-means": "another formula altogether",
    "conditional-variance-not-divided": "in the variance, a missing factor, 1/(κ₀ + n)",
    "model-probability-wrong-index": "a wrong index",
    "normal-gamma-joint-density": "a missing factor",
    "exponential-posterior-shape": "in the shape, off by one",
    "exponential-posterior-half-corrected": "off by one twice",
    "logistic-density": "a missing factor 1/2",
    "logit-normal-jacobian": "a missing factor, 1/(1 - x)",
    "beta-prime-mean": "a wrong sign (β + 1 should be β - 1)",
    "truncated-normal-unstandardised-limit": "a wrong symbol (a h should be α h)",
    "chi-squared-exponent": "a wrong number",
    "poisson-likelihood-minus": "a misplaced minus sign",
    "uniform-mean-integrand": "in the integrand, a missing factor",
    "normal-mgf-integrand": "in the integrand, a product for a quotient",
}
# Each of these needs more than one small edit, and is refuted without a slip being named.
UNNAMED = {"tail-bound-as-equality", "predictive-variance-squared-scale", "kl-as-difference-of-means"}


def published():
    cases = re.split(r"^=== ", CASES.read_text(encoding="utf-8"), flags=re.M)
    return {case.split()[0].removeprefix("misprint-"): case for case in cases if case.startswith("misprint-")}


def test_every_published_misprint_has_a_label():
    assert published().keys() == MISPRINTS.keys()
    assert len(UNNAMED) <= 0.2 * len(MISPRINTS)


@pytest.mark.parametrize("name", MISPRINTS)
def test_a_published_misprint_is_named_rightly_or_not_at_all(name):
    session = Session()
    for line in published()[name].splitlines()[1:]:
        *_, outcome = session.run(line.partition(" => ")[0], 1)
        if line.endswith("=> false"):
            break
    assert outcome.verdict == "refuted"
    slip = outcome.summary.partition("Likely slip: ")[2]
    assert slip == "" if name in UNNAMED else MISPRINTS[name] in slip


BINOMIAL = "theta ~ Beta(a, b); y ~ Binomial(n, theta)"
GAMMA = "theta ~ Gamma(shape=a, rate=b)"


@pytest.mark.parametrize(
    ("model", "claim", "slip"),
    [
        (GAMMA, "theta ~ Gamma(shape=a, scale=b)", "the claim gives the rate as the scale"),
        (GAMMA, "Var[theta] = a b^2", "the rate b is used as if it were the scale"),
        (GAMMA, "Var[theta] = sqrt(a)/b", "the standard deviation for the variance"),
        ("x ~ Normal(m, var=v)", "x ~ Normal(m, precision=v)", "the claim gives the variance as the precision"),
        (
            "x ~ Normal(m, var=v)",
            "p(x) = exp(-(x - m)^2/(2 v^2))/(v sqrt(2 pi))",
            "as if it were the standard deviation",
        ),
        ("x ~ Normal(0, var=1) for x > 0", "x ~ Normal(0, var=1)", "a wrong support"),
        ('x ~ Geometric(r, counts="trials")', 'x ~ Geometric(r, counts="failures")', "counts trials, not failures"),
        (BINOMIAL, "theta | y ~ Beta(b + n - y, a + y)", "the arguments are swapped"),
        (BINOMIAL, "theta | y ~ Gamma(shape=a + y, rate=b + n - y)", "a wrong family"),
        (BINOMIAL, "E[theta | y] = a + y/(a + b + n)", "a misplaced bracket"),
        (BINOMIAL, "p(theta | y) ∝ theta^y (1 - theta)^(n - y)/B(a + y, b + n - y)", "as a function of y, not of θ"),
        (BINOMIAL, "mode(theta) = (a - 1)/(a + b - 2)", "the formula needs a > 1"),
        (BINOMIAL, "log(p(theta)) = a log(theta) + (b - 1) log(1 - theta) + C", "off by one"),
        (BINOMIAL, "Var[theta] > E[theta]", "the wrong way round"),
        (f"{BINOMIAL}; given n = 10, y = 3", "E[theta | y] = (a + n)/(a + b + n)", "a + n should be a + y"),
        (f"{BINOMIAL}; given a = 1, b = 2", "E[theta] = 0.333", "= for ≈"),
    ],
)
def test_a_common_slip_is_named(checked, model, claim, slip):
    assert slip in checked(model, claim).summary.partition("Likely slip: ")[2]


def test_a_repair_that_holds_only_at_the_usual_points_is_not_offered(checked):
    model = "theta ~ Pareto(shape=a, minimum=m); x[i] ~ Uniform(0, theta) for i in 1..n"
    summary = checked(model, "theta | x ~ Pareto(shape=a + n, minimum=m)").summary
    assert "the minimum should be max(m, max(xᵢ))" in summary
