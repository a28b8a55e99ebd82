"""Queries that share one derivation between numbers and vectors."""

import pytest

from symbayes.problem.session import Session


def test_a_loss_matrix_that_may_be_indefinite_is_a_condition_of_each_result(run):
    script = """
        theta ~ Dirichlet([1, 2])
        let K(t, theta) = (t - theta)' [[w, 0], [0, 1]] (t - theta)
        derive estimate(theta, loss=K)
        derive expected_loss(theta, loss=K)
        assume w > 0
        derive estimate(theta, loss=K)
    """
    assert [[need.text for need in outcome.provided] for outcome in run(script)] == [["w > 0"], ["w > 0"], []]


def test_a_loss_matrix_of_any_size_is_a_condition_too(run):
    script = """
        assume theta is vector(k), Q is matrix(k, k)
        theta ~ MVNormal(m, cov=V)
        let K(t, theta) = (t - theta)' Q (t - theta)
        derive estimate(theta, loss=K)
    """
    (outcome,) = run(script)
    assert [need.text for need in outcome.provided] == ["(1/2) (Q + Qᵀ) > 0"]


@pytest.mark.parametrize(
    ("model", "information"),
    [
        (["x ~ Laplace(m, scale=v)"], "[[1/v^2, 0], [0, 1/v^2]]"),
        (
            ["m ~ Normal(0, var=1)", "v ~ Gamma(2, rate=1)", "z ~ Normal(m, var=v)", "x ~ Normal(z, var=1)"],
            "[[1/(v + 1), 0], [0, 1/(2 (v + 1)^2)]]",
        ),
    ],
)
def test_information_matrices_with_a_corner_or_a_hidden_variable(model, information):
    session = Session()
    lines = [*model, f"check fisher((m, v) | x) = {information}"]
    outcomes = [outcome for number, line in enumerate(lines, 1) for outcome in session.run(line, number)]
    assert outcomes[-1].verdict == "proved"
