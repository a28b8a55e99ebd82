"""The checker on workings with indices: it must pass each, and catch each spoilt step."""

import pytest
from sympy import S

from symbayes.algebra.conditions import Indicator
from symbayes.algebra.nodes import subexpressions
from symbayes.algebra.queries import Distribution
from symbayes.algebra.written import Factors, Raised, rewritten
from symbayes.errors import CheckFailed
from symbayes.oracle.check import check_steps

pytestmark = pytest.mark.long

GROUPS = "theta[j] ~ Gamma(shape=a, rate=b) for j in 1..J; y[i, j] ~ Poisson(theta[j]) for i in 1..n[j], j in 1..J"
MIXTURE = (
    "assume alpha is vector(K); w ~ Dirichlet(alpha); mu[k] ~ Normal(m, var=c) for k in 1..K;"
    "z[i] ~ Categorical(w) for i in 1..n; y[i] ~ Normal(mu[z[i]], var=v) for i in 1..n"
)
TOPICS = (
    "theta[d] ~ Dirichlet([a, a]) for d in 1..D; phi[k] ~ Dirichlet([b, b, b]) for k in 1..2;"
    "z[i, d] ~ Categorical(theta[d]) for i in 1..n[d], d in 1..D;"
    "w[i, d] ~ Categorical(phi[z[i, d]]) for i in 1..n[d], d in 1..D"
)
VECTORS = (
    "assume p is vector(K), W is matrix(d, d); L[k] ~ Wishart(nu, scale=W) for k in 1..K;"
    "z[i] ~ Categorical(p) for i in 1..n; y[i] ~ MVNormal(0, precision=L[z[i]]) for i in 1..n"
)
CHAIN = "x[0] ~ Normal(0, var=c); x[t] ~ Normal(x[t-1], var=q) for t in 1..T"
SCRIPTS = [
    f"{GROUPS}; derive theta[j] | y",
    f"{GROUPS}; given a = 2, b = 1, y = [[1, 2, 4], [3, 5], [1]]; derive E[theta[2] | y]",
    f"{MIXTURE}; derive mu[k] | rest",
    f"{MIXTURE}; derive w | rest",
    f"{MIXTURE}; derive z[i] | rest",
    f"{TOPICS}; derive phi[k] | rest",
    f"{TOPICS}; derive z[i, d] | rest",
    f"{VECTORS}; derive L[k] | rest",
    f"{CHAIN}; derive x[t] | rest",
]


def spoilt(step):
    right = step.right
    if isinstance(right, Distribution):
        return right.func(Factors(S(2), right.args[0]), *right.args[1:])
    return Raised(right, S(2)) if step.relation == "∝" else Factors(S(101) / 100, right)


@pytest.mark.parametrize("script", SCRIPTS)
def test_every_spoilt_step_is_caught(last_working, script):
    steps, *setting = last_working(script)
    assert steps and check_steps(steps, *setting) == 0
    for step in steps:
        with pytest.raises(CheckFailed):
            check_steps([step._replace(right=spoilt(step))], *setting)


@pytest.mark.parametrize(
    "script", [f"{MIXTURE}; derive mu[k] | rest", f"{VECTORS}; derive L[k] | rest", f"{CHAIN}; derive x[t] | rest"]
)
@pytest.mark.parametrize("value", [S.Zero, S.One])
def test_a_law_that_ignores_its_labels_or_the_end_of_its_chain_is_caught(last_working, script, value):
    steps, *setting = last_working(script)
    law = next(step for step in steps if step.relation == "~")
    wrong = rewritten(law.right, {node: value for node in subexpressions(law.right) if isinstance(node, Indicator)})
    with pytest.raises(CheckFailed):
        check_steps([law._replace(right=wrong)], *setting)
