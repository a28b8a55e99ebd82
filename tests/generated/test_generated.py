"""A short run of the generated models, and the brute force against answers known by hand."""

import numpy as np
import pytest
from scipy import stats

from tests.generated import laws, measures
from tests.generated.brute import NOTHING, Evidence, Missing, World
from tests.generated.judging import judge
from tests.generated.models import Model
from tests.generated.questions import generate
from tests.generated.terms import apply, combine, compare, constant, variable

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

theta, y = variable("theta"), variable("y")


@pytest.mark.long
@pytest.mark.parametrize("start", range(0, 60, 10))
def test_no_answer_is_wrong_or_meets_a_bug(start):
    results = [result for seed in range(start, start + 10) for result in judge(seed, seconds=0.7).results]
    if faults := [result.case for result in results if result.grade in ("wrong", "bug")]:
        pytest.fail("\n".join(faults), pytrace=False)
    assert any(result.grade == "right" for result in results)


def test_a_seed_fixes_the_model_and_its_questions():
    (first, asked), (second, asked_again) = generate(3), generate(3)
    assert (first.script, asked) == (second.script, asked_again)


def law(family, *parameters, **more):
    return laws.Law(family, tuple(each if hasattr(each, "at") else constant(each) for each in parameters), **more)


def world(**parts):
    model = Model(random=None)
    model.laws = parts
    return World(model, fine=True)


def test_brute_force_conditions_on_rounded_data():
    normal = world(theta=[law(laws.NORMAL, 0, 1)], y=[law(laws.NORMAL, theta, 1)])
    rounded = Evidence(events=(compare(apply("floor", y), "=", constant(1)),))
    expected = stats.truncnorm.mean(1 / np.sqrt(2), 2 / np.sqrt(2), scale=np.sqrt(2)) / 2
    assert normal.mean(theta, rounded) == pytest.approx(expected, rel=1e-7)


def test_brute_force_lets_an_atom_outweigh_a_density():
    spiked = world(
        theta=[law(laws.BETA, 2, 3)],
        y=[laws.point_mass(0, theta), law(laws.NORMAL, 0, 1, weight=combine(constant(1), "-", theta))],
    )
    assert spiked.mean(theta, Evidence(values={"y": 0})) == pytest.approx(3 / 6)
    assert spiked.mean(theta, Evidence(values={"y": 1})) == pytest.approx(2 / 6)


@pytest.mark.parametrize(
    "term, parts",
    [
        (theta, {"theta": [law(laws.CAUCHY, 0, 1)]}),
        (apply("odds", theta), {"theta": [law(laws.BETA, 2, 1)]}),
        (apply("exp", theta), {"theta": [law(laws.EXPONENTIAL, 1)]}),
        (combine(y, "/", theta), {"theta": [law(laws.NORMAL, 0, 1)], "y": [law(laws.NORMAL, 0, 1)]}),
        (y, {"theta": [law(laws.GAMMA, 1, 2)], "y": [law(laws.EXPONENTIAL, theta)]}),
    ],
)
def test_brute_force_knows_a_mean_that_does_not_exist(term, parts):
    with pytest.raises(Missing):
        world(**parts).mean(term)


def test_brute_force_knows_a_mean_that_barely_exists():
    assert world(theta=[law(laws.PARETO, 1.5, 1)]).mean(theta) == pytest.approx(3, rel=1e-6)


def test_brute_force_knows_a_tie():
    masses = measures.masses(world(y=[law(laws.POISSON, 3)]), y, NOTHING)
    assert measures.best(*masses) == measures.Tie((2, 3))
