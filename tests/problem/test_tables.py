import pytest
from scipy import stats

from symbayes.outcome import Table
from symbayes.problem.session import Session
from symbayes.render.terminal import as_text, prose_text
from symbayes.sources.script import statements

MODEL = "theta ~ Beta(k, k)\ny ~ Binomial(10, theta)\ngiven y = 7\n"


def run(text):
    session = Session()
    return [outcome for line in statements(MODEL + text) for outcome in session.run(*line)][3:]


def cells(outcome):
    (table,) = (block for block in outcome.blocks if isinstance(block, Table))
    return [[prose_text(cell) for cell in row] for row in table.rows]


def test_the_general_formula_is_derived_once_then_tabulated():
    _, table, after = run("given k = 3\nderive E[theta | y] for k in [1, 0.5, 100]\nderive E[theta | y]")
    assert table.value == pytest.approx([stats.beta(k + 7, k + 3).mean() for k in (1, 0.5, 100)])
    assert cells(table) == [["1", "0.6667"], ["0.5", "0.6818"], ["100", "0.5095"]]
    assert as_text(table).count("Bayes' theorem") == 1 and table.unchecked == 0
    assert after.value == pytest.approx(10 / 16)


def test_two_ranges_of_intervals():
    (table,) = run("derive equal_tail(theta | y, level=q) for k in 1..2, q in [0.5, 0.9]")
    right = [stats.beta(k + 7, k + 3).interval(q) for k in (1, 2) for q in (0.5, 0.9)]
    assert table.value == [pytest.approx(interval) for interval in right]
    assert table.is_interval and len(table.rows) == 4


def test_distributions():
    (table,) = run("derive theta | y for k in [1, 2]")
    assert cells(table) == [["1", "Beta(8, 4)"], ["2", "Beta(9, 5)"]] and table.value is None


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("derive E[theta] for k in [1, -1]", "rules out k = -1"),
        ("derive E[1/theta] for k in [2, 1]", "at k = 1: "),
        ("derive E[theta] for k > 0", "for k in"),
        ("derive E[theta] for k in 1..10^9", "limit"),
    ],
)
def test_errors(statement, cause):
    (outcome,) = run(statement)
    assert cause in outcome.error
