"""Two results of one part are compared where that is the point of asking for both, and only where it is true."""

import pytest

from tests.publish.test_lemmas import block, solutions

COIN = "theta ~ Beta(1, 1)\nx ~ Binomial(n, theta)\nlet L(d, theta) = (d - theta)^2"
COUNT = "theta ~ Gamma(shape=k, rate=b)\nx ~ Poisson(theta)\nlet L(d, theta) = (d - theta)^2/theta\nassume k > 1"
MINIMAX = "minimax risk"


def solution(lines, model=COIN):
    return solutions(lines, model=block(model))[0]


@pytest.mark.parametrize(("x", "said"), [(9, "raised the mean of θ from 0.5 to 0.8333"), (1, "lowered the mean")])
def test_the_posterior_mean_is_set_beside_the_prior_mean(x, said):
    assert said in solution(f"given n = 10, x = {x}\nderive E[theta]\nderive E[theta | x]")


def test_nothing_is_said_of_a_mean_that_has_not_moved_or_of_one_in_another_part():
    assert "The data" not in solution("given n = 10, x = 5\nderive E[theta]\nderive E[theta | x]")
    parts = solutions("derive E[theta]", "derive E[theta | x]", model=block(f"{COIN}\ngiven n = 10, x = 9"))
    assert "The data" not in parts[1]


def test_a_rule_is_set_beside_the_bayes_rule():
    text = solution("derive bayes_risk(theta | x, loss=L)\nderive E[risk(x/n | theta, loss=L)]")
    assert "exceeds that of the Bayes rule by 1/(6 n) - 1/(6 (n + 2)) = 1/(3 n (n + 2))" in text


def test_risks_that_cross_are_said_to():
    text = solution("given n = 4\nderive risk(x/n | theta, loss=L)\nderive risk((x + 1)/(n + 2) | theta, loss=L)")
    assert "exactly when (3 - √5)/6 < θ < (3 + √5)/6" in text  # the roots of θ (1 - θ)/4 = 1/36


def test_risks_cross_within_the_range_of_a_parameter_with_no_prior():
    questions = "derive E[(x - theta)^2 | theta]\nderive E[(x/2 - theta)^2 | theta]"
    assert "exactly when 0 < θ < 3" in solution(questions, "x ~ Poisson(theta)")  # θ (θ + 1)/4 < θ


def test_a_rule_that_always_does_better_is_named():
    model = "mu ~ flat\nx[i] ~ Normal(mu, var=1) for i in 1..n\nassume n > 1\nlet L(d, mu) = (d - mu)^2"
    text = solution("derive risk(mean(x) | mu, loss=L)\nderive risk(x[1] | mu, loss=L)", model)
    assert "x̄ is the better rule, whatever μ is" in text


def test_risks_under_two_losses_are_not_compared():
    model = f"{COIN}\nlet K(d, theta) = 2 (d - theta)^2"
    assert "exceeds" not in solution("derive risk(x/n | theta, loss=L)\nderive risk(x/(n + 1) | theta, loss=K)", model)


def test_a_limit_of_bayes_risks_that_meets_a_constant_risk_proves_it_minimax():
    parts = "derive risk(x | theta, loss=L)", "derive limit(bayes_risk(theta | x, loss=L), b, 0)"
    assert "at least 1. From (a), x has this risk for every θ" in solutions(*parts, model=block(COUNT))[1]


@pytest.mark.parametrize(("limit", "model"), [("b, -2", COUNT), ("n, 3", COIN)])
def test_a_limit_that_leaves_the_priors_or_moves_the_likelihood_bounds_nothing(limit, model):
    assert MINIMAX not in solution(f"derive limit(bayes_risk(theta | x, loss=L), {limit})", model)


def test_laplaces_evidence_is_set_beside_the_exact_one():
    # C(4, 1) (1/4) (3/4)³ √(2π 3/64) = 0.22895, against 1/5
    text = solution("given n = 4, x = 1\nderive p(x)\nderive laplace(p(x))")
    assert "too high, by a factor of 0.2290/0.2 ≈ 1.145" in text


@pytest.mark.parametrize(("x", "is_shorter"), [(1, True), (2, False)])
def test_the_shortest_interval_is_said_to_be_shorter_only_if_it_is(x, is_shorter):
    text = solution(f"given n = 4, x = {x}\nderive hpd(theta | x)\nderive equal_tail(theta | x)")
    assert ("shorter of the two" in text) == is_shorter


def test_other_data_that_give_the_same_posterior_are_remarked_on():
    trials = "y[j] ~ Bernoulli(theta) for j in 1..m\ngiven m = 10, sum(y) = {}\nderive theta | y"
    first, model = "given n = 10, x = 3\nderive theta | x", block(COIN)
    assert "the same distribution as that of θ | x, from (a)" in solutions(first, trials.format(3), model=model)[1]
    assert "the same distribution" not in solutions(first, trials.format(4), model=model)[1]


def test_a_hidden_name_is_defined_where_it_is_first_printed():
    model = block(COIN) + block("let m = E[theta | x]\nlet f = n - x", "bayes hide")
    first, again = solutions("derive m f", "derive m^2 f", model=model)
    assert "With m = E[θ | x] and f = n - x," in first and "f = n - x" not in again
