import json
from itertools import islice

import pytest
from scipy import stats

from symbayes.problem.session import Session
from symbayes.problem.values.varying import distinct_draws
from symbayes.sources.script import statements

COIN = "theta ~ Beta(2, 3)\ny ~ Binomial(n, theta)\n"


def run(text, seed=None):
    session = Session(seed=seed)
    outcomes = [outcome for line in statements(text) for outcome in session.run(*line)] + session.finish()
    return session, outcomes


def drawn(text, seed):
    session, outcomes = run(text, seed)
    assert [outcome.error for outcome in outcomes if outcome.error] == []
    return {name: json.loads(value) for name, value in session.drawn.items()}


def all_draws(text, wanted=50):
    return [drawn(text, seed) for seed in islice(distinct_draws(list(statements(text)), None), wanted)]


def test_a_draw_is_shown_and_used_like_a_given_value():
    session, (*_, echo, mean) = run(COIN + "vary n in 20..60, y in 0..n\nderive E[theta | y]", 4)
    n, y = (int(session.drawn[name]) for name in "ny")
    assert 20 <= n <= 60 and 0 <= y <= n
    assert f"n = {n}" in str(echo.question) and f"y = {y}" in str(echo.question)
    assert mean.value == pytest.approx((2 + y) / (5 + n))


def test_every_draw_is_found_once_within_conditions_that_come_later():
    text = "vary n in 2..5\nvary y in 1..9\n" + COIN + "derive E[theta | y]\nassume y != 2\ngiven y = 3"
    pairs = sorted((draw["n"], draw["y"]) for draw in all_draws(text.replace("\ngiven y = 3", "")))
    assert pairs == [(n, y) for n in range(2, 6) for y in range(1, n + 1) if y != 2]
    assert {draw["n"] for draw in all_draws(text)} == {3, 4, 5}


def test_ranges_go_in_steps_of_their_last_decimal():
    assert sorted(draw["s"] for draw in all_draws("vary s in -0.02..0.01")) == [-0.02, -0.01, 0, 0.01]
    assert sorted(draw["s"] for draw in all_draws("vary s in [0.5, 1, 2]")) == [0.5, 1, 2]


def test_a_variable_is_drawn_from_its_prior_predictive():
    ys = [drawn(COIN + "given n = 3\nvary y", seed)["y"] for seed in range(150)]
    expected = 150 * stats.betabinom(3, 2, 3).pmf(range(4))
    assert stats.chisquare([ys.count(y) for y in range(4)], expected).pvalue > 0.001


def test_a_continuous_sample_is_drawn_given_its_parent_and_rounded():
    x = drawn("mu ~ Normal(0, sd=100)\nx[i] ~ Normal(mu, sd=3) for i in 1..n\ngiven n = 80, mu = 50\nvary x", 1)["x"]
    assert stats.kstest(x, stats.norm(50, 3).cdf).pvalue > 0.001
    assert all(round(value, 1) == value for value in x)


def test_exposures_go_member_by_member_and_lines_share_a_parent():
    text = "r ~ Uniform(1, 9)\nx[i] ~ Poisson(t[i] r) for i in 1..n\nz ~ Poisson(10^6 r)\ngiven t = [10^4, 10^6]\n"
    draw = drawn(text + "vary x\nvary z", 2)
    assert [100 * draw["x"][0], draw["x"][1]] == pytest.approx([draw["z"]] * 2, rel=0.05)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("vary n in 5..2", "empty"),
        ("vary n in 1..inf", "finite"),
        ("vary n in 3", "range such as"),
        ("vary n = 3", "write `vary"),
        ("vary n", "no line above"),
        (COIN + "vary y", "give or vary n"),
        (COIN + "given n = 3\nvary y in 4..9", "rules out"),
        ("mu ~ flat\nx ~ Normal(mu, sd=1)\nvary x", "improper"),
        ("x[i] ~ Poisson(2) for i in 1..10^6\nvary x", "limit"),
    ],
)
def test_errors(text, cause):
    (error,) = (outcome for outcome in run(text)[1] if outcome.error)
    assert cause in error.error and error.line == text.count("\n") + 1


def test_a_line_with_an_error_leaves_no_older_value():
    *_, mean = run(COIN + "given n = 9, y = 2\nvary y in (\nderive E[theta | y]")[1]
    assert mean.value is None and "line 4" in mean.error
