"""Every formula that is printed as LaTeX reads back with the same value, which the checker finds by brute force."""

import os
import random
from itertools import islice

import pytest

from symbayes.algebra import written
from symbayes.algebra.nodes import subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Distribution, Subject
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.oracle.points import sample_points
from symbayes.problem.session import Session
from tests.oracle.brute import brute_value


def run(script):
    """The session, and for each step of its working: both sides, with their printer, model and conditions."""
    session, sides = Session(), []
    worked = session.presenter.worked

    def watched(work, model, context, statement):
        printer, workspace = session.presenter.printer(statement, context), session.workspace.copy()
        found = {side: step.where for step in work.steps() for side in (step.left, step.right)}
        sides.extend(
            (side, printer.math(side).latex, workspace, model, context, where) for side, where in found.items()
        )
        return worked(work, model, context, statement)

    session.presenter.worked = watched
    errors = [outcome.error for line in script.strip().splitlines() for outcome in session.run(line, 1)]
    return session, sides, list(filter(None, errors))


def read_back(latex, original, workspace):
    """Names that the working brought in stand for what it said they do."""
    workspace = workspace.copy()
    named = {node.name: node for node in subexpressions(original) if isinstance(node, written.Named)}
    named = {name: node for name, node in named.items() if len(node.args) == 2 and name not in workspace.scope.known}
    for name in (*named, *(letter.name for letter in symbols_of(original))):
        workspace.scope.known[name] = None
        workspace.scope.bare.add(name)
    statement = workspace.parse(f"derive ${latex}$")
    found = written.plain(workspace.lowering(statement).lower(statement.items[0]))
    return written.substitute(found, {symbol(name): written.plain(node) for name, node in named.items()})


def compared(original, latex, workspace, model, context, where=()):
    """At how many points the two could be evaluated, and agreed."""
    found, expected, count = None, written.plain(original), 0
    for values in islice(sample_points([expected], model, context.data, [*where, *context.provided]), 2):
        try:
            wanted = brute_value(expected, model, values)
        except (CannotDerive, DoesNotExist):
            continue
        found = read_back(latex, original, workspace) if found is None else found
        assert brute_value(found, model, values) == pytest.approx(wanted, rel=1e-4, abs=1e-9), latex
        count += 1
    return count


DERIVATIONS = {
    "beta": """
        theta ~ Beta(a, b)
        y ~ Binomial(n, theta)
        derive theta | y
        derive Var[theta | y]
        derive p(y)
        derive E[log(theta) | y]
        given a = 0.5, b = 2, n = 20, y = 7
        derive E[theta | y]""",
    "exposures": """
        lambda ~ Gamma(shape=alpha0, rate=beta0)
        x[i] ~ Poisson(t[i] lambda) for i in 1..n
        assume t > 0
        derive lambda | x
        derive p(x)""",
    "normal": """
        mu ~ Normal(mu0, var=tau^2)
        x[i] ~ Normal(mu, var=s2) for i in 1..n
        notation s2 = $\\sigma^2$
        assume tau > 0
        derive mu | x
        derive E[mu^2 | x]""",
    "variance": """
        sigma^2 ~ InverseGamma(a, scale=b)
        y[j] ~ Normal(mu, var=sigma^2) for j in 1..m
        derive sigma^2 | y
        derive E[sigma | y]""",
    "support": """
        theta ~ Pareto(shape=alpha, minimum=m)
        x[i] ~ Uniform(0, theta) for i in 1..n
        derive theta | x
        derive E[theta | x]""",
}


@pytest.mark.parametrize("script", DERIVATIONS.values(), ids=DERIVATIONS)
def test_the_steps_of_a_derivation_read_back(script):
    _, sides, errors = run(script)
    formulas = {side[1]: side for side in sides if not isinstance(side[0], Subject | Distribution)}
    assert not errors
    assert sum(bool(compared(*side)) for side in formulas.values()) >= max(5, 0.9 * len(formulas))


ATOMS = "a; b0; theta_hat; mu_n; alpha_prime; rate; s2; 2; 3; 0.25; 1.5e-3; pi; mean(x); sd(x); var(x); max(x); n"
FORMS = """({} + {}); ({} - {}); ({} * {}); ({}/{}); ({})^2; ({})^(-1/2); a^({}/9); (-{}); exp(-{}); log({}); sqrt({})
    abs({}); Gamma({}); B({}, {}); digamma({}); trigamma({}); Phi({}); min({}, {}); floor({}); logit(1/(2 + ({})^2))
    sum((x - {})^2); sum(x * {}); prod(x + {}); mean(log(x)); I({} > {}); ({} if {} < {} else {}); binomial(n + 3, 2)
    integral(u * {}, u, 0, {}); sum(k * {}, k, 1, 3); derivative(a * {}, a); tanh({}); besselk(2, {})"""


def random_formula(draw, depth):
    if depth == 0:
        return draw.choice(ATOMS.split("; "))
    form = draw.choice(FORMS.replace("\n    ", "; ").split("; "))
    return form.format(*(random_formula(draw, draw.randrange(depth)) for _ in range(form.count("{}"))))


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROUND_TRIP_SEEDS", "2"))))
def test_random_formulas_read_back(seed):
    model = "assume a > 0, b0 > 0, theta_hat > 0, mu_n > 0, alpha_prime > 0, rate > 0, s2 > 0, n > 1"
    session, _, _ = run(f"x[i] ~ Exponential(rate=1) for i in 1..n\n{model}\nnotation s2 = $\\sigma^2$")
    workspace, draw, agreed = session.workspace, random.Random(seed), 0
    context = workspace.context()
    for _ in range(60):
        statement = workspace.parse(f"derive {random_formula(draw, 3)}")
        try:
            original = workspace.lowering(statement).lower(statement.items[0])
            written.plain(original)
        except DoesNotExist:
            continue
        latex = session.presenter.printer(statement, context).math(original).latex
        agreed += bool(compared(original, latex, workspace, context.model, context))
    assert agreed > 30
