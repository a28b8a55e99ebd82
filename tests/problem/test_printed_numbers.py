"""Typed numbers stay as typed, an answer is finished, and the key has it as the page does. The forms are by hand."""

import pytest

from symbayes.render.terminal import as_text
from tests.acceptance.cases import run

COINS = "theta ~ Normal(3.9, sd=1.2); x[i] ~ Normal(theta, sd=0.5) for i in 1..n; "
WAITS = "lambda ~ Gamma(1.4, rate=0.2); y[i] ~ Exponential(rate=lambda) for i in 1..n; "
TEST = "d ~ Bernoulli(r); y ~ Bernoulli(s if d = 1 else q); "


def last(script):
    outcomes = run([(line, "") for line in script.split("; ")])
    outcome = outcomes[max(outcomes)]
    assert not outcome.error and not outcome.unchecked
    return " ".join(as_text(outcome, 200).split()), outcome


@pytest.mark.parametrize(
    ("script", "phrase"),
    [
        (COINS + "derive theta | x", "Normal(mean (3.9/1.2² + n x̄/0.5²)/(1/1.2² + n/0.5²), sd 1/√(1/1.2² + n/0.5²))"),
        (COINS + "given x = [3.68, 3.92, 3.85]; derive theta | x", "(3.9/1.2² + 11.45/0.5²)/(1/1.2² + 3/0.5²) ≈ 3.821"),
        (COINS + "given n = 3, mean(x) = 3.8; derive theta | x", "(3.9/1.2² + 3 · 3.8/0.5²)/(1/1.2² + 3/0.5²) ≈ 3.805"),
        ("mu ~ Normal(-2, var=9); x ~ Normal(mu, var=4); derive mu | x = 2.4", "(-2/9 + 2.4/4)/(1/9 + 1/4)"),
        (WAITS + "given n = 10, sum(y) = 80; derive E[lambda | y]", "= 11.4/80.2 ≈ 0.1421"),
        ("t ~ Gamma(0.01, rate=0.01); y[i] ~ Normal(0, precision=t) for i in 1..n; derive t | y", "shape 0.01 + n/2"),
        ("t ~ Beta(2, 8); y ~ Binomial(43, t); derive t | y", "Beta(2 + y, 8 + 43 - y)"),
        (COINS + "given mean(x) = 3.8; derive theta | x", "(3.9/1.2² + n · 3.8/0.5²)/(1/1.2² + n/0.5²)"),
        ("x ~ Binomial(10, p); derive P(x = 1 | p)", "P(x = 1 | p) = 10 p (1 - p)⁹"),
        ("x ~ Binomial(10, p); pi(p) ∝ 1/p for 0 < p < 1; given x = 1; derive p | x", "π(p | x) ∝ π(p) f(x | p)"),
        ("theta ~ Gamma(a, rate=b); let psi = log(theta); derive psi", "Put ψ = log(θ)"),
        ("t ~ fit(Gamma, E[t] = 15, Var[t] = 75); derive t", "b = a/15, so the second becomes 225/a = 75"),
        (WAITS + "given n = 10, sum(y) = 80; derive p(y | lambda)", "λ¹⁰ e^(-80 λ)"),
        (
            "x[i] ~ Poisson(m) for i in 1..n; given n = 50, sum(x) = 989; derive p(x | m)",
            "∝ m^(Σ xᵢ) e^(-n m) [drop factors free of m] = m⁹⁸⁹ e^(-50 m)",
        ),
        ("p(x, y) ∝ exp(-y) for 0 < x < y, y > 0; derive x", "Start from the joint density. Integrating y out"),
        ("p(x, y) ∝ exp(-y) for 0 < x < y, y > 0; derive x", "x ~ Exponential(rate 1)"),
        ("t ~ Normal(64, sd=10); y ~ Normal(t, sd=5); derive t | y", "Normal(mean 12.8 + 0.8 y"),
        ("t ~ Uniform(0, 1); x ~ Binomial(10, t); given x = 8; derive P(t > 0.5 | x)", "= 1981/2048 ≈ 0.9673"),
        (TEST + "derive P(d = 1 | y = 1)", "r s/(r s + q (1 - r))"),
        ("w ~ Pareto(shape=2, minimum=1); derive w | w >= 5", "Restrict the distribution of w"),
        ("t ~ Gamma(a, rate=b); x ~ Poisson(t); let L(d, t) = (d - t)^2; derive mle(t | x)", "Lik(t) ∝"),
        ("t ~ Beta(2, 2); y ~ Binomial(5, t); derive t | y < 2", "= (1 - t)⁵ + 5 t (1 - t)⁴"),
    ],
)
def test_the_working_has_the_form_that_a_lecturer_writes(script, phrase):
    assert phrase in last(script)[0]


@pytest.mark.parametrize(
    ("script", "answer"),
    [
        (COINS + "given x = [3.68, 3.92, 3.85]; derive theta | x", "Normal(mean 3.821, sd 0.2807)"),
        (
            "m ~ Normal(50, var=9); x ~ Normal(m, var=4); given x = 52.1; derive m | x",
            "Normal(mean 51.45, variance 2.769)",
        ),
        (WAITS + "derive E[lambda | y]", "(1.4 + n)/(0.2 + Σ yᵢ)"),
        ("t ~ Pareto(shape=3, minimum=4); z ~ Uniform(0, t); derive z", "{3/16 if z ≤ 4; 48/z⁴ otherwise}"),
    ],
)
def test_the_key_has_the_answer_of_the_page(script, answer):
    page, outcome = last(script)
    assert outcome.answer.text == answer
    assert answer in page
