"""Credible intervals, against SciPy. Each is run with its working, which the checker must pass in full."""

import math
import random

import numpy as np
import pytest
import sympy
from scipy import integrate, optimize, stats

from symbayes import Problem, SymbayesError
from symbayes.problem.session import Session
from symbayes.render.terminal import as_text


def last(script):
    session, outcomes = Session(), []
    for line, text in enumerate(script.split("; "), start=1):
        outcomes += session.run(text, line)
    assert [outcome.error for outcome in outcomes if outcome.error] == []
    assert outcomes[-1].unchecked == 0
    return outcomes[-1]


def words(outcome):
    return " ".join(as_text(outcome, 400).split())


def shortest(law, level):
    """The interval of a unimodal law whose ends are equally high."""
    tail = optimize.brentq(
        lambda p: law.pdf(law.ppf(p)) - law.pdf(law.ppf(p + level)), 1e-13, 1 - level - 1e-13, xtol=1e-15
    )
    return [law.ppf(tail), law.ppf(tail + level)]


NAMED = [
    ("Beta(3, 99)", stats.beta(3, 99)),
    ("Beta(4, 4)", stats.beta(4, 4)),
    ("Gamma(shape=2.5, rate=3)", stats.gamma(2.5, scale=1 / 3)),
    ("InverseGamma(5, scale=2)", stats.invgamma(5, scale=2)),
    ("Normal(-2, precision=4)", stats.norm(-2, 0.5)),
    ("StudentT(3, location=1, scale=2)", stats.t(3, 1, 2)),
    ("Logistic(1, 3)", stats.logistic(1, 3)),
    ("LogNormal(0, sdlog=0.7)", stats.lognorm(0.7)),
    ("Normal(3, sd=1) for theta > 0", stats.truncnorm(-3, np.inf, loc=3)),
    ("Beta(300000001, 700000001)", stats.beta(300000001, 700000001)),
]


@pytest.mark.parametrize(("text", "law"), NAMED, ids=[text for text, _ in NAMED])
def test_named_laws(text, law):
    expected = {
        "equal_tail(theta)": law.interval(0.95),
        "hpd(theta, level=0.8)": shortest(law, 0.8),
        "lower_bound(theta, level=0.9)": law.ppf(0.1),
        "upper_bound(theta, level=0.99)": law.ppf(0.99),
    }
    for query, value in expected.items():
        assert last(f"theta ~ {text}; derive {query}").value == pytest.approx(value, rel=1e-9)


@pytest.mark.parametrize(
    ("model", "value", "phrase"),
    [
        ("Gamma(shape=0.5, rate=2)", [0, stats.gamma(0.5, scale=0.5).ppf(0.9)], "falls throughout"),
        ("Beta(7, 1)", [0.1 ** (1 / 7), 1], "rises throughout"),
        ("Beta(0.5, 0.5)", [[0, math.sin(0.225 * math.pi) ** 2], [math.cos(0.225 * math.pi) ** 2, 1]], "U-shaped"),
        ("Normal(0.5, sd=1) for theta > 0", [0, stats.truncnorm(-0.5, np.inf, 0.5).ppf(0.9)], "end of the support"),
        ("Uniform(0, 10)", [0.5, 9.5], "flat"),
        ("0.5 Uniform(0, 1) + 0.5 Uniform(0, 4)", [0, 3.2], "jumps or is flat"),
        (
            "0.5 Normal(0, sd=1) + 0.5 Normal(40, sd=1)",
            [stats.norm(centre).interval(0.9) for centre in (0, 40)],
            "several modes",
        ),
        ("0.3 Point(0) + 0.7 Normal(5, sd=1)", [[0, 0], stats.norm(5).interval(6 / 7)], "positive probability"),
    ],
)
def test_the_working_says_which_case_it_is(model, value, phrase):
    outcome = last(f"theta ~ {model}; derive hpd(theta, level=0.9)")
    assert np.array(outcome.value) == pytest.approx(np.array(value), rel=1e-9)
    assert phrase in words(outcome)


def test_counts():
    law = stats.nbinom(4, 0.3)
    ranked = np.argsort(-law.pmf(np.arange(200)))
    chosen = ranked[: np.searchsorted(np.cumsum(law.pmf(ranked)), 0.9) + 1]
    model = 'z ~ NegativeBinomial(4, 0.3, counts="failures")'
    outcome = last(f"{model}; derive hpd(z, level=0.9)")
    assert outcome.value == [min(chosen), max(chosen)]
    assert outcome.answer.text == f"[{min(chosen)}, {max(chosen)}]"
    assert last(f"{model}; derive equal_tail(z, level=0.9)").value == list(law.interval(0.9))


def test_a_table_gives_runs_of_its_values():
    outcome = last("theta ~ table(1: 0.3, 2: 0.1, 5: 0.25, 9: 0.35); derive hpd(theta, level=0.8)")
    assert outcome.value == [[1, 1], [5, 9]]


def test_tied_values_go_in_together():
    assert last("y ~ Binomial(10, 0.5); derive hpd(y, level=0.9)").value == [2, 8]


def test_closed_forms():
    n, q, r, k = sympy.symbols("n q r k")
    model = "theta ~ Beta(1, 1)\ny ~ Binomial(n, theta)\nassume 0 < q < 1\ngiven y = 0"
    lower, upper = Problem(model).derive("hpd(theta | y, level=q)").expr
    assert lower == 0
    assert float(upper.subs({n: 12, q: 0.8})) == pytest.approx(stats.beta(1, 13).ppf(0.8))
    model = "theta ~ Exponential(rate=r)\nassume 0 < k < r\nlet w(d) = k d"
    assert Problem(model).derive("interval(theta, penalty=w)").expr == (0, sympy.log(r / k) / r)


PENALISED = "let w(d) = k d^2; assume k > 0; let alpha, beta = interval(theta | x, penalty=w)"


@pytest.mark.parametrize(
    ("law", "claim", "verdict"),
    [
        ("any", "f(alpha) = f(beta)", "proved"),
        ("any", "f(alpha) + f(beta) = 4 k (beta - alpha)", "proved"),
        ("any", "f(beta) = 4 k beta", "refuted"),
        ("any(symmetric_about=m)", "f(beta) = 4 k (beta - m)", "proved"),
        ("any(symmetric_about=m)", "f(beta) = 4 k beta", "refuted"),
    ],
)
def test_the_conditions_for_any_posterior(law, claim, verdict):
    assert last(f"theta | x ~ {law}; {PENALISED}; check {claim}").verdict == verdict


@pytest.mark.parametrize("query", ["hpd", "equal_tail"])
def test_the_level_of_a_searched_interval_is_proved(query):
    model = f"theta ~ Gamma(shape=a + 1, rate=b); assume a > 0; let lo, hi = {query}(theta)"
    assert last(f"{model}; check P(lo < theta < hi) = 0.95").verdict == "proved"
    assert last(f"{model}; check P(theta < hi) = 0.95").verdict == "refuted"


def test_equal_heights_are_stated_only_for_interior_ends():
    assert "provided that 0 < α" in words(last(f"theta | x ~ any for theta > 0; {PENALISED}; check f(alpha) = f(beta)"))
    script = "theta ~ Normal(0.5, sd=1) for theta > 0; let lo, hi = hpd(theta); check p(theta = lo) = p(theta = hi)"
    assert last(script).verdict == "refuted"


def test_a_dear_interval_shrinks_to_the_mode():
    outcome = last("theta ~ Gamma(shape=3, rate=1); let w(d) = 0.3 d; derive interval(theta, penalty=w)")
    assert stats.gamma(3).pdf(2) < 0.3
    assert outcome.value == pytest.approx([2, 2])


def test_a_kink_in_the_penalty_fixes_the_width():
    start = optimize.brentq(lambda a: stats.gamma(3).pdf(a) - stats.gamma(3).pdf(a + 2), 0.1, 2, xtol=1e-14)
    outcome = last("theta ~ Gamma(shape=3, rate=1); let w(d) = max(0, d - 2); derive interval(theta, penalty=w)")
    assert outcome.value == pytest.approx([start, start + 2])


def test_a_penalised_interval_of_counts():
    law = stats.poisson(5)
    pairs = [(a, b) for a in range(30) for b in range(a, 30)]
    best = min(pairs, key=lambda ends: law.cdf(ends[0] - 1) + law.sf(ends[1]) + 0.05 * (ends[1] - ends[0]))
    assert last("z ~ Poisson(5); let w(d) = 0.05 d; derive interval(z, penalty=w)").value == list(best)


def test_a_difference_is_found_by_quadrature_with_an_error_bound():
    first, second = stats.beta(24, 28), stats.beta(20, 42)
    outcome = last("a ~ Beta(24, 28); b ~ Beta(20, 42); derive upper_bound(a - b)")
    below = integrate.quad(lambda b: first.cdf(b + outcome.value) * second.pdf(b), 0, 1, epsabs=1e-12)[0]
    assert below == pytest.approx(0.95, abs=1e-10)
    assert "with an error below" in words(outcome)


@pytest.mark.parametrize(
    ("model", "query", "message"),
    [
        ("theta ~ Beta(2, 3)", "hpd(theta, level=95)", "write 0.95"),
        ("theta ~ flat", "equal_tail(theta)", "improper"),
        ('theta ~ table("A": 0.5, "B": 0.5)', "hpd(theta)", "labels"),
        ("theta ~ Beta(2, 3)", "interval(theta)", "needs penalty=w"),
        ("theta ~ Beta(2, 3)\nlet w(d) = theta d", "interval(theta, penalty=w)", "width alone"),
        ("theta ~ Beta(2, 3)\nlet w(d) = I(d > 0.2) + d", "interval(theta, penalty=w)", "must be continuous"),
        ("theta ~ Cauchy(0, 1)\nlet w(d) = (1 - exp(-d))/9", "interval(theta, penalty=w)", "does not exist"),
    ],
)
def test_refusals(model, query, message):
    with pytest.raises(SymbayesError, match=message):
        _ = Problem(model).derive(query).value


def random_law(rng):
    """A mixture of one to three parts, possibly cut short: its text, and its density and cdf on a fine grid."""

    def number(low, high):
        return round(rng.uniform(low, high), 2)

    def part(kind):
        a, b, m = number(0.6, 6), number(0.6, 4), number(-4, 6)
        return {
            "normal": (f"Normal({m}, sd={b}/3)", stats.norm(m, b / 3)),
            "gamma": (f"Gamma(shape={a}, rate={b})", stats.gamma(a, scale=1 / b)),
            "beta": (f"Beta({a}, {b})", stats.beta(a, b)),
            "uniform": (f"Uniform({m}, {m} + {b})", stats.uniform(m, b)),
            "laplace": (f"Laplace({m}, {b}/4)", stats.laplace(m, b / 4)),
        }[kind]

    weights = rng.choice([[1], [1], [0.3, 0.7], [0.55, 0.45], [0.2, 0.5, 0.3]])
    kinds = rng.choices(["normal", "normal", "gamma", "beta", "uniform", "laplace"], k=len(weights))
    texts, laws = zip(*map(part, kinds), strict=True)
    text = " + ".join(f"{weight} {text}" for weight, text in zip(weights, texts, strict=True))
    if len(weights) == 1:
        text, cut = texts[0], round(laws[0].ppf(rng.uniform(0.1, 0.7)), 3) if rng.random() < 0.5 else -np.inf
        text += f" for theta > {cut}" * math.isfinite(cut)
    else:
        cut = -np.inf

    def mixed(name, x):
        return sum(weight * getattr(law, name)(x) for weight, law in zip(weights, laws, strict=True))

    kept = mixed("sf", cut)
    grid = np.concatenate([law.ppf(np.linspace(1e-9, 1 - 1e-9, 400)) for law in laws])
    grid = np.unique(np.maximum([*grid, *np.linspace(grid.min(), grid.max(), 400)], cut))
    return text, lambda x: mixed("pdf", x) / kept, lambda x: 1 - mixed("sf", x) / kept, grid


@pytest.mark.parametrize("seed", range(30))
def test_no_point_outside_an_hpd_set_is_higher_than_one_inside(seed):
    rng = random.Random(seed)
    text, pdf, cdf, grid = random_law(rng)
    level = rng.choice([0.3, 0.5, 0.8, 0.95, 0.99])
    pieces = np.array(Problem(f"theta ~ {text}").derive(f"hpd(theta, level={level})").value, float).reshape(-1, 2)
    assert (cdf(pieces[:, 1]) - cdf(pieces[:, 0])).sum() == pytest.approx(level, abs=1e-8)
    grid = grid[abs(grid[:, None] - pieces.ravel()).min(axis=1) > 1e-9]
    inside = ((pieces[:, 0] < grid[:, None]) & (grid[:, None] < pieces[:, 1])).any(axis=1)
    assert pdf(grid[inside]).min() >= pdf(grid[~inside]).max(initial=0) * (1 - 1e-7)


@pytest.mark.parametrize("seed", range(30))
def test_no_interval_on_a_fine_grid_beats_a_penalised_one(seed):
    rng = random.Random(1000 + seed)
    text, _, cdf, grid = random_law(rng)
    k = rng.choice([0.01, 0.05, 0.15, 0.4, 1])
    formula, penalty = rng.choice(
        [
            ("d", lambda d: d),
            ("d^2", np.square),
            ("sqrt(d)", np.sqrt),
            ("log(1 + d)", np.log1p),
            ("max(d/3, d - 1)", lambda d: np.maximum(d / 3, d - 1)),
        ]
    )
    lower, upper = Problem(f"theta ~ {text}\nlet w(d) = {k} {formula}").derive("interval(theta, penalty=w)").value
    widths, masses = grid[None, :] - grid[:, None], cdf(grid)[None, :] - cdf(grid)[:, None]
    best = (masses - k * penalty(abs(widths)))[widths >= 0].max()
    assert cdf(upper) - cdf(lower) - k * penalty(upper - lower) >= best - 1e-8
