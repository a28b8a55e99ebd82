import numpy as np
import pytest
from scipy import stats

from symbayes.problem.session import Session

SENSORS = "theta ~ Beta(2, 8)\ny ~ Binomial(n, theta)\ngiven n = 20, y = 9\n"
POSTERIOR = stats.beta(11, 19)
LOSSES = "let K(t, theta) = 3 (t - theta) if t > theta else theta - t\nlet Q(t, theta) = (t - theta)^2\n"


def run(script):
    session = Session()
    *earlier, last = (it for line, text in enumerate(script.split("\n"), 1) for it in session.run(text, line))
    assert [it.error for it in earlier if it.error] == []
    return last


def figure(script):
    outcome = run(script)
    assert (outcome.error, outcome.unchecked) == (None, 0)
    return outcome.blocks[0]


def points(plot, kind="curve", label=""):
    def words(series):
        return "".join(getattr(piece, "text", piece) for piece in series.label)

    return [np.array(series.points).T for series in plot.series if series.kind == kind and label in words(series)]


def test_prior_likelihood_and_posterior():
    plot = figure(SENSORS + "plot theta; p(y | theta); theta | y")
    for label, law in (("prior", stats.beta(2, 8)), ("posterior", POSTERIOR)):
        ((x, y),) = points(plot, label=label)
        assert y == pytest.approx(law.pdf(x), rel=1e-5, abs=1e-9)
    ((x, y),) = points(plot, label="likelihood")
    likelihood = stats.binom.pmf(9, 20, x)
    assert y / y.max() == pytest.approx(likelihood / likelihood.max(), abs=1e-5)
    assert plot.x_range[0] < POSTERIOR.ppf(0.002) < POSTERIOR.ppf(0.998) < plot.x_range[1]


@pytest.mark.parametrize(
    ("query", "mass"),
    [
        ("P(theta < 0.3 | y)", POSTERIOR.cdf(0.3)),
        ("P(abs(theta - 0.4) > 0.1 | y)", POSTERIOR.cdf(0.3) + POSTERIOR.sf(0.5)),
        ("hpd(theta | y, level=0.9)", 0.9),
        ("equal_tail(theta | y, level=0.5)", 0.5),
        ("lower_bound(theta | y, level=0.8)", 0.8),
    ],
)
def test_the_shaded_area_is_the_probability(query, mass):
    areas = points(figure(SENSORS + f"plot {query}"), "area")
    assert sum(np.trapezoid(y, x) for x, y in areas) == pytest.approx(mass, abs=0.003)


def test_a_mass_function_and_its_shaded_tail():
    plot = figure(SENSORS + "plot P(y > 6)")
    ((x, y),) = points(plot, "stems")
    assert y == pytest.approx(stats.betabinom.pmf(x, 20, 2, 8))
    assert [round(bar.mean()) for bar, _ in points(plot, "area")] == [k for k in x if k > 6]


def test_an_expected_loss_and_its_minimum():
    plot = figure(SENSORS + LOSSES + "plot estimate(theta | y, loss=Q)")
    ((t, risk),) = points(plot)
    assert risk == pytest.approx(POSTERIOR.var() + (t - POSTERIOR.mean()) ** 2, rel=1e-5)
    assert points(plot, "marker")[0].ravel() == pytest.approx([POSTERIOR.mean(), POSTERIOR.var()], rel=1e-5)


def test_several_estimates_are_marked_on_the_density_without_hiding_each_other():
    plot = figure(SENSORS + LOSSES + "plot estimate(theta | y, loss=K); estimate(theta | y, loss=Q); E[theta | y]")
    x, y = np.hstack(points(plot, "marker"))
    assert x == pytest.approx([POSTERIOR.ppf(0.25), POSTERIOR.mean(), POSTERIOR.mean()])
    assert y[1] - y[2] > 0.2


def test_a_narrow_posterior_is_not_lost_under_a_vague_prior():
    plot = figure(SENSORS + "given n = 10^9, y = 3 * 10^8\nplot theta; p(y | theta); theta | y")
    law = stats.beta(2 + 3e8, 8 + 7e8)
    assert 5 < (plot.x_range[1] - plot.x_range[0]) / law.std() < 15
    assert plot.y_range[1] == pytest.approx(law.pdf(0.3), rel=0.1)


def test_a_pole_does_not_flatten_the_rest():
    assert 1.5 < figure("theta ~ Beta(0.5, 0.5)\nplot theta").y_range[1] < 4


def test_a_likelihood_known_only_by_summaries():
    model = "rate ~ flat for rate > 0\nx[i] ~ Poisson(rate) for i in 1..n\ngiven n = 2000, sum(x) = 7000\n"
    ((x, y),) = points(figure(model + "plot p(x | rate)"))
    expected = stats.gamma.pdf(x, 7001, scale=1 / 2000)
    assert y == pytest.approx(expected / expected.max(), abs=0.01)


def test_a_curve_for_each_value_and_a_number_against_its_value():
    plot = figure(SENSORS + "plot theta; theta | y for y in [0, 20]")
    assert len(points(plot)) == 3
    ((x, y),) = points(plot, label="y = 20")
    assert y == pytest.approx(stats.beta.pdf(x, 22, 8), rel=1e-5, abs=1e-9)
    n, mean = np.hstack(points(figure(SENSORS + "plot E[theta | y] for n in [10, 20, 40]"), "marker"))
    assert mean == pytest.approx(11 / (10 + n))


def test_labels_stand_along_the_axis():
    plot = figure('h ~ table("fair": 0.9, "bent": 0.1)\nplot h')
    assert dict(zip(plot.x_names, points(plot, "stems")[0][1], strict=True)) == {"fair": 0.9, "bent": 0.1}


@pytest.mark.parametrize(("query", "level"), [("(a, b)", 0.5), ("(a, b)", 0.95), ("hpd((a, b), level=0.9)", 0.9)])
def test_contours_of_a_normal_pair_are_its_ellipses(query, level):
    plot = figure(f"a ~ Normal(0, var=1)\nb ~ Normal(a, var=4)\nplot {query}")
    ((a, b),) = points(plot, "contour", f"{level:.0%}")
    assert a**2 + (b - a) ** 2 / 4 == pytest.approx(stats.chi2.ppf(level, 2), rel=0.03)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("theta ~ Beta(a, 2)\nplot theta", "give a value to a"),
        ("assume t > 0\nplot t^2", "for 0 < t < 1"),
        (SENSORS + "plot theta | y for 0 < n < 1", "give a value to n"),
        (SENSORS + "plot theta | y for 1 < theta < 0", "larger"),
        (SENSORS + "plot Var[theta | y]", "one answer"),
        (SENSORS + "plot theta | y for n in 9..99", "limit"),
        ("theta | x ~ any\nplot theta | x", "no shape"),
        ("theta ~ flat\nplot theta", "for 0 < theta < 1"),
    ],
)
def test_what_cannot_be_plotted_says_why(script, cause):
    assert cause in run(script).error


def test_a_likelihood_goes_on_where_the_prior_stops():
    plot = figure("mu ~ Exponential(rate=1)\nx ~ Normal(mu, var=1)\ngiven x = -3\nplot mu; p(x | mu) for -6 < mu < 3")
    ((x, y),) = points(plot, label="likelihood")
    assert x[y.argmax()] == pytest.approx(-3, abs=0.1)
    ((x, y),) = points(figure(SENSORS + "plot p(y | theta) for -1 < theta < 2"))
    assert 0 <= x.min() < x.max() <= 1


def test_many_marks_are_named_where_they_stand():
    levels = [0.6, 0.1, 0.5, 0.2, 0.4, 0.3]
    plot = figure(SENSORS + "plot " + "; ".join(f"quantile(theta | y, p={p})" for p in levels))
    x, y = np.hstack(points(plot, "note"))
    assert x == pytest.approx(POSTERIOR.ppf(sorted(levels)))
    assert all(np.diff(y) < 0)
