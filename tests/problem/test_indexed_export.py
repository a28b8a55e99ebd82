"""`.expr` of formulas with indices, against values worked by hand."""

from sympy import IndexedBase, Rational, symbols
from sympy.matrices.expressions.matexpr import MatrixElement

from symbayes import Problem

a, b, i, j, n, K = symbols("a b i j n K")
y, mu = IndexedBase("y"), IndexedBase("mu")


def test_a_sum_within_one_group():
    groups = Problem(
        "theta[j] ~ Gamma(shape=a, rate=b) for j in 1..J\ny[i, j] ~ Poisson(theta[j]) for i in 1..n, j in 1..J"
    )
    mean = groups.derive("E[theta[j] | y]").expr.subs({a: 2, b: 1, n: 2, j: 3}).doit()
    assert mean.subs({y[1, 3]: 4, y[2, 3]: 1}) == Rational(7, 3)


def test_a_sum_over_the_values_of_a_label():
    mixture = Problem(
        "assume w is vector(K)\nmu[k] ~ Gamma(shape=a, rate=b) for k in 1..K\n"
        "z[i] ~ Categorical(w) for i in 1..n\ny[i] ~ Exponential(rate=mu[z[i]]) for i in 1..n"
    )
    chance = mixture.derive("P(z[i] = 1 | rest)").expr.subs({K: 2, i: 5}).doit()
    weights = {entry: Rational(1, 2) for entry in chance.atoms(MatrixElement)}
    assert chance.xreplace(weights).subs({mu[1]: 1, mu[2]: 3, y[5]: 0}) == Rational(1, 4)


def test_a_free_position_is_not_captured_by_a_sum():
    sample = Problem("y[i] ~ Poisson(a) for i in 1..n")
    share = sample.derive("E[a y[i]/sum(y) | y]").expr.subs({a: 1, n: 2, i: 2}).doit()
    assert share.subs({y[1]: 3, y[2]: 1}) == Rational(1, 4)
