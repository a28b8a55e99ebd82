"""Bad input gives errors that name their line; an exception of ours never loses a run."""

import json
import pickle

import pytest

from symbayes import Problem, SymbayesError
from symbayes.cli.report import json_text
from symbayes.problem import session
from symbayes.problem.reading import declarations
from symbayes.problem.session import Session


def run(lines, reports_bugs=False):
    model = Session()
    model.reports_bugs = reports_bugs
    return [outcome for line, text in enumerate(lines, 1) for outcome in model.run(text, line)] + model.finish()


def errors(outcomes):
    return [(outcome.line, outcome.error) for outcome in outcomes if outcome.error]


def fail(*_):
    raise ZeroDivisionError("planted")


def test_a_fault_is_reported_once_however_often_the_model_is_rebuilt():
    lines = ["theta ~ Beta(-1, 1)", "y ~ Binomial(5, theta)", "derive 1", "assume c > 0", "derive 2", "let d = 3"]
    assert [line for line, _ in errors(run(lines))] == [1]


def test_a_fault_in_a_value_is_not_blamed_on_a_variable_that_is_broken():
    assert [line for line, _ in errors(run(["x[i] ~ Poison(2) for i in 1..n", "given x = [1, 2]"]))] == [1]


def test_an_unforeseen_exception_is_the_error_of_its_statement(monkeypatch):
    monkeypatch.setattr(session, "derivation", fail)
    outcomes = run(["derive 1", "check 1 = 1"], reports_bugs=True)
    assert errors(outcomes) == [(1, "this met a bug in symbayes (ZeroDivisionError: planted)")]
    assert outcomes[-1].verdict == "proved"
    with pytest.raises(ZeroDivisionError):
        run(["derive 1"])


def test_an_unforeseen_exception_in_the_model_is_on_the_declaration(monkeypatch):
    monkeypatch.setattr(declarations.DeclarationReader, "law", fail)
    outcomes = run(["assume a > 0", "theta ~ Beta(a, 1)", "derive 2 + 2"], reports_bugs=True)
    assert [line for line, _ in errors(outcomes)] == [2]
    assert outcomes[-1].value == 4
    with pytest.raises(SymbayesError, match="bug in symbayes") as caught:
        Problem("theta ~ Beta(1, 1)")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_a_number_past_the_floats_keeps_its_digits():
    outcome = pickle.loads(pickle.dumps(run(["derive (2 10^400, 3/10^400, -inf)"])[0]))
    assert json.loads(json_text("f", outcome), parse_float=str)["value"] == ["2.0e+400", "3.0e-400", "-1e999"]


@pytest.mark.parametrize("links", [["let a0 = 0", "let a{} = a{} + 1"], ["a0 ~ Point(0)", "a{} ~ Point(a{} + 1)"]])
def test_a_chain_of_fifty_links_is_within_the_limit(links):
    first, link = links
    assert Problem("\n".join([first, *(link.format(k + 1, k) for k in range(50))])).derive("E[a50]").value == 50
