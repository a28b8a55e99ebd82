"""The checker rejects working with arrays once a step of it is corrupted."""

import pytest
from sympy import Rational

from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import Distribution
from symbayes.algebra.written import Factors, Raised, rewritten
from symbayes.errors import CheckFailed
from symbayes.oracle.check import check_steps
from symbayes.problem.questions.derivation import derivation
from symbayes.problem.workspace import Workspace

REGRESSION = """assume X is matrix(n, k)
s2 ~ InverseGamma(a, scale=b)
beta ~ MVNormal(m, precision=L/s2)
y ~ MVNormal(X beta, cov=s2 Identity(n))"""
WISHART = """Sigma ~ InverseWishart(nu, scale=Psi)
mu ~ MVNormal(m, cov=Sigma/kappa)
x[i] ~ MVNormal(mu, cov=Sigma) for i in 1..n"""
COUNTS = "theta ~ Dirichlet([a1, a2, a3])\ny ~ Multinomial(n, theta)"


def corrupted(step):
    if isinstance(step.right, Distribution):
        name = min(
            symbols_of(step.right.args[0]) - symbols_of(step.right.args[1].expr),
            key=lambda s: (s.is_Matrix, s.name in "kn", s.name),
        )
        return step._replace(right=rewritten(step.right, {name: Factors(Rational(9, 8), name)}))
    wrong = Raised(step.right, Rational(9, 8)) if step.relation == "∝" else Factors(Rational(9, 8), step.right)
    return step._replace(right=wrong)


@pytest.mark.parametrize(
    ("model", "query"),
    [
        (REGRESSION, "beta | y"),
        (REGRESSION, "Var[beta | y]"),
        (WISHART, "Sigma | x"),
        (COUNTS, "Cov[theta[1], theta[2] | y]"),
    ],
)
def test_every_corrupted_step_is_caught(model, query):
    workspace = Workspace()
    for line in model.splitlines():
        workspace.add(workspace.parse(line))
    statement = workspace.parse(f"derive {query}")
    found = derivation(statement.items[0], workspace.lowering(statement))
    steps, context = list(found.working().steps()), found.context
    assert len(steps) > 3
    assert check_steps(steps, context.model, context.data, context.provided) == 0
    for step in steps:
        laws = [other for other in steps if other.relation == "~" and other is not step]
        with pytest.raises(CheckFailed):
            check_steps([corrupted(step), *laws], context.model, context.data, context.provided)
