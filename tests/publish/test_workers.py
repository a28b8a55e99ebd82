import sys
from pathlib import Path

import pytest

from symbayes.publish.running.jobs import RunSource
from symbayes.publish.running.workers import Failure, Pool
from tests.publish.mishaps import WithMishaps

MODEL = "theta ~ Beta(1, 3)\n"


@pytest.fixture(scope="module")
def pool():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        with Pool() as pool:
            yield pool


def run(pool, text, timeout=60):
    outcomes = list(pool.submit(WithMishaps(MODEL + text), timeout))
    assert [outcome.line for outcome in outcomes] == list(range(1, len(outcomes) + 1))
    return outcomes[1:]


def test_statements_that_overrun_are_given_up_and_the_next_still_runs(pool):
    query, claim, after = run(pool, "derive E[theta] # slow\nrefute E[theta] = 1 # slow\nderive E[theta]", timeout=3)
    assert "the limit is 3 seconds" in query.error
    assert (claim.verdict, claim.error, claim.status) == ("undecided", None, 1)
    assert after.value == pytest.approx(1 / 4)


def test_a_declaration_that_is_given_up_leaves_no_stale_model(pool):
    outcomes = list(pool.submit(WithMishaps(MODEL + "theta ~ Beta(5, 5) # fatal\nderive E[theta]"), 60))
    assert "stopped the worker process (status 9)" in outcomes[1].error
    assert all(outcome.value is None for outcome in outcomes)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory limit")
def test_memory_is_capped(pool):
    greedy, after = run(pool, "derive E[theta] # greedy\nderive E[theta]")
    assert "1 GiB" in greedy.error
    assert after.value == pytest.approx(1 / 4)


def test_a_bug_is_an_error_on_its_line(pool):
    buggy, after = run(pool, "derive E[theta] # buggy\nderive E[theta]")
    assert "bug in symbayes" in buggy.error and "ZeroDivisionError" in buggy.error
    assert after.value == pytest.approx(1 / 4)


def test_a_job_that_fails_does_not_stop_the_next(pool):
    missing, sound = pool.submit(RunSource("nowhere.bayes", {}), 60), pool.submit(RunSource("-e", {}, "derive 1/8"), 60)
    assert list(missing) == [Failure("there is no such file", "nowhere.bayes")]
    assert [outcome.value for outcome in sound] == [0.125]
