"""Verdicts on claims whose truth is known from elsewhere. The labels are model-labelled."""

import pytest

FREE = "assume a > 0, b > 0, -5 < c < 5, -9 < d < 9, n in 1..inf, k in 0..n"
BINOMIAL = "theta ~ Beta(a, b); y ~ Binomial(n, theta)"
SAMPLE = "p(s) ∝ 1/s for s > 0; x[i] ~ Exponential(mean=s) for i in 1..n"
ANY = "theta | x ~ any; assume -9 < t < 9"
LAWS = (
    "x ~ Normal(m, var=v); g ~ Gamma(shape=a, rate=b); h ~ Gamma(shape=1, rate=b); w ~ Normal(0, var=1) for w > 0;"
    "u ~ 0.3 Beta(2, 8) + 0.7 Beta(8, 2); k ~ table(0: 0.3, 1: 0.7); s ~ 0.5 Point(0) + 0.5 Normal(0, var=1);"
    'q ~ Geometric(r, counts="trials"); L ~ table("A": 1, "B": 3); convention Normal(mean, var)'
)

PROVED = {
    FREE: [
        "sqrt(c^2 d^2) = abs(c) abs(d)",
        "(c^2)^a = abs(c)^(2 a)",
        "max(c, d) + min(c, d) = c + d",
        "sqrt(a + 1) - sqrt(a) = 1/(sqrt(a + 1) + sqrt(a))",
        "Gamma(2 a) = 2^(2 a - 1) Gamma(a) Gamma(a + 1/2)/sqrt(pi)",
        "Gamma(n + 1/2) = (2 n)! sqrt(pi)/(4^n n!)",
        "binomial(n + 1, k + 1) = binomial(n, k) + binomial(n, k + 1)",
        "digamma(a + 2) = digamma(a) + 1/a + 1/(a + 1)",
        "Phi(c) + Phi(-c) = 1",
        "sin(c)^2 + cos(c)^2 = 1",
        "I(c > 0) + I(c <= 0) = 1",
        "2^(10^9) = 4^(5 * 10^8)",
        "(a + b)^200 = (b + a)^100 (a + b)^100",
        "integral(exp(u^3), u, 0, a) + integral(exp(u^3), u, a, 2 a) = integral(exp(u^3), u, 0, 2 a)",
        "abs(c + d) <= abs(c) + abs(d)",
        "c^2 + d^2 >= c d",
        "(a + b)/2 >= sqrt(a b)",
        "c^2 > c for c > 1",
        "a < inf",
    ],
    BINOMIAL: [
        "theta | y ~ Beta",
        "p(theta | y) = p(y | theta) p(theta)/p(y)",
        "proper(theta | y)",
        r"$p(\theta) = \mathrm{Beta}(\theta \mid a, b)$",
        r"$p(y \mid \theta) = \binom{n}{y}\theta^y(1-\theta)^{n-y}, \quad y = 0, 1, \ldots, n$",
    ],
    SAMPLE: [
        "p(s) ∝ 2/s",
        "p(s | x) = p(x | s) p(s)/integral(p(x | s) p(s), s, 0, inf)",
        "var(x) = (sum(x^2) - n mean(x)^2)/(n - 1)",
        "prod(x)^(1/n) = exp(mean(log(x)))",
        "x[1] + x[2] > x[1]",
        "p(s | x) ∝ p(s) prod(p(x[i] | s))",
        "E[x[i] | s] = s",
    ],
    ANY: [
        "E[(t - theta)^2 | x] >= Var[theta | x]",
        "E[abs(t - theta) | x] = t (2 F(t) - 1) + E[theta | x] - 2 integral(theta f(theta), theta, -inf, t)",
        "median(theta | x) = quantile(theta | x, p=1/2)",
        "E[theta^2 | x] >= E[theta | x]^2",
    ],
    LAWS: [
        "h ~ Exponential",
        "u ~ 0.7 Beta(8, 2) + 0.3 Beta(2, 8)",
        "k ~ Bernoulli(0.7)",
        "s ~ 0.5 Normal(0, var=1) + 0.5 Point(0)",
        'q ~ NegativeBinomial(1, r, counts="trials")',
        'mode(L) = "B"',
        r"$p(x) = \mathcal{N}(x \mid m, v)$",
    ],
}
CONFIRMED = {
    FREE: ["exp(c) >= 1 + c", "sqrt(3 + 2 sqrt(2)) = 1 + sqrt(2)", "0.125 ≈ 0.12", "0.125 ≈ 0.13", "pi ≈ 3 +- 0.2"],
}
REFUTED = {
    FREE: [
        "sqrt(c^2) = c",
        "c^n = abs(c)^n",
        "abs(c + d) = abs(c) + abs(d)",
        "c^2 + d^2 > c d",
        "exp(c) > 1 + c",
        "exp(c) > 3.3 c - 0.639",
        "(c - 1.2345)^2 > 0.000001",
        "I(c > 0) + I(c < 0) = 1",
        "I(c = 0.37) = 0",
        "a + exp(-200) = a",
        "log(-a) = log(a)",
        "Gamma(-n) = n",
        "B(a - 2, b) > 0",
        "integral(exp(u^3), u, 0, c) > 0",
        "a = inf",
        "c^2 != 3",
        "12345 ≈ 1.24 * 10^4",
        "pi ≈ 3 +- 0.1",
    ],
    BINOMIAL: [
        "theta | y ~ Uniform",
        "y ~ Binomial",
        "y ~ Normal(0, var=1)",
        "theta | y ~ Beta(-a, b)",
        "theta ~ Beta(theta, b)",
        "p(theta | y) ∝ y theta^(a + y - 1) (1 - theta)^(b + n - y - 1)",
        "p(theta | y) ∝ 0",
        "median(theta) = a/(a + b)",
    ],
    SAMPLE: ["proper(s)", "mean(x) < max(x)", "mean(x) = x[1]"],
    "p(r) ∝ 1/r for r > 0; x ~ Poisson(r)": ["proper(r | x)"],
    ANY: [
        "mode(theta | x) = median(theta | x)",
        "median(theta | x) < mode(theta | x) + 5",
        "E[theta | x] > 0",
        "f(t) < 1",
        "theta | x ~ Normal",
    ],
    LAWS: [
        "x ~ StudentT",
        "g ~ Exponential",
        "w ~ Normal",
        "u ~ Beta",
        "u ~ 0.3 Beta(8, 2) + 0.7 Beta(2, 8)",
        "k ~ Poisson",
        "g ~ Weibull",
        "s ~ Normal(0, var=1)",
        'L ~ table("B": 0.25, "A": 0.75)',
        'mode(L) = "A"',
        "P(x < m + 40 sqrt(v)) = 1",
    ],
}
UNDECIDED = {
    FREE: [
        "pi ≈ 22/7",
        "log(1 + exp(-10^5)) = 0",
        "integral(exp(-u - u^3), u, 0, 10) < integral(exp(-u - u^3), u, 0, inf)",
    ]
}
CASES = {"proved": PROVED, "confirmed": CONFIRMED, "refuted": REFUTED, "undecided": UNDECIDED}


@pytest.mark.parametrize(
    ("model", "claim", "verdict"),
    [
        pytest.param(model, claim, verdict, id=claim)
        for verdict, models in CASES.items()
        for model, claims in models.items()
        for claim in claims
    ],
)
def test_verdict(checked, model, claim, verdict):
    outcome = checked(model, claim)
    assert (outcome.error, outcome.verdict, outcome.unchecked) == (None, verdict, 0), outcome.summary


@pytest.mark.parametrize(
    ("model", "claim", "words"),
    [
        (BINOMIAL, "E[1/theta] = (a + b - 1)/(a - 1)", ", provided that a > 1."),
        (FREE, "log(c^2) = 2 log(c)", ", provided that c > 0."),
        (FREE, "Gamma(a - 1) = Gamma(a)/(a - 1)", ", provided that a > 1."),
        (f"{BINOMIAL}; given b = 1", "E[theta] = a/(a + 1)", ", only at b = 1."),
        (f"{BINOMIAL}; given b = 1", "E[theta] = a/(a + b)", "), at b = 1."),
        (BINOMIAL, "E[theta] = b/(a + b)", "At a = 1 and b = 2 the left side is 0.3333 and the right side is 0.6667."),
        (BINOMIAL, "E[theta] = b/(a + b)", "In fact E[θ] = a/(a + b)."),
        (BINOMIAL, "E[theta] = a/(a + b) = 1 - a/(a + b)", "The second link"),
        ("y ~ Binomial(n, 1/2)", "P(y <= 12) = 1", "At n = 13 "),
        (FREE, "1 + 10^(-50) = 1", "smaller by 1.0 × 10⁻⁵⁰"),
        (FREE, "pi ≈ 3.1415", "rounds to 3.1416. Likely slip: the number is only truncated"),
        (FREE, "pi ≈ 3.1417", "only off by one in its last digit"),
    ],
)
def test_the_summary_says(checked, model, claim, words):
    assert words in checked(model, claim).summary


def test_a_real_error_in_a_number_is_not_excused(checked):
    assert "slip" not in checked(FREE, "pi ≈ 3.2416").summary


@pytest.mark.parametrize(
    ("model", "claim", "words"),
    [
        (SAMPLE, "p(s) = 1/s", "improper"),
        (SAMPLE, "E[s] = 1", "improper"),
        (f"{SAMPLE}; given n = 10, mean(x) = 2", "E[s | x] = max(x)", "not sufficient"),
        ("x ~ Cauchy(0, 1)", "E[x] = 0", "does not exist"),
        (SAMPLE, "x = 1", "whole sample"),
        (FREE, "a", "this is not a claim"),
        (FREE, "a b ∝ a", "in which variable"),
    ],
)
def test_an_error_is_no_verdict(checked, model, claim, words):
    outcome = checked(model, claim)
    assert outcome.verdict is None
    assert words in outcome.error


def test_a_proved_claim_shows_the_working(checked):
    outcome = checked(BINOMIAL, "E[theta | y] = (a + y)/(a + b + n)")
    assert any(r"\propto" in step.latex for step in outcome.steps)
    assert outcome.question[0].startswith("Claim.")


def test_a_wrong_answer_of_the_engine_gives_no_verdict(checked, monkeypatch):
    monkeypatch.setattr("symbayes.families.beta.Beta.mean", "b/(a + b)")
    outcome = checked("theta ~ Beta(a, b)", "E[theta] = a/(a + b)")
    assert outcome.verdict is None
    assert "bug in symbayes" in outcome.error
