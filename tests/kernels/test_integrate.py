import math

import pytest
from scipy import integrate as quadrature

from symbayes.algebra.kernel import Support
from symbayes.algebra.lowering import formula, formulas
from symbayes.algebra.nodes import symbol
from symbayes.algebra.written import plain
from symbayes.kernels.integrate import integrate
from symbayes.kernels.products import factors_of
from symbayes.kernels.tails import Diverges
from symbayes.model.facts import Facts
from symbayes.numeric.evaluate.values import evaluate

X, A = symbol("x"), symbol("a")


def integral(integrand, ends, discrete=False):
    support = Support(*map(plain, formulas(ends)), discrete)
    facts = Facts(map(plain, formulas("a > 1")))
    return integrate(factors_of(formula(integrand), facts.within(X, support)), X, support, facts)


@pytest.mark.parametrize(
    ("integrand", "ends", "reference"),
    [
        ("-x^a (x - 1)^3", "0, 1", lambda x, a: -(x**a) * (x - 1) ** 3),
        ("(2 - 2 x)^a x", "0, 1", lambda x, a: (2 - 2 * x) ** a * x),
        ("(1 - x^2)^a", "-1, 1", lambda x, a: (1 - x**2) ** a),
        ("exp((x - 1) (a - x))", "-inf, inf", lambda x, a: math.exp((x - 1) * (a - x))),
        ("x^4 exp(-a x^2)", "-inf, inf", lambda x, a: x**4 * math.exp(-a * x**2)),
        ("x exp(-(x - a)^2)", "1, inf", lambda x, a: x * math.exp(-((x - a) ** 2))),
        ("x^a log(x) exp(-2 x)", "0, inf", lambda x, a: x**a * math.log(x) * math.exp(-2 * x)),
        ("x^(-a - 2) exp(-1/x^2)", "0, inf", lambda x, a: x ** (-a - 2) * math.exp(-1 / x**2)),
        ("abs(x) exp(-abs(x)/a)", "-inf, inf", lambda x, a: abs(x) * math.exp(-abs(x) / a)),
        ("x^2/(1 + (x - a)^2)^3", "-inf, inf", lambda x, a: x**2 / (1 + (x - a) ** 2) ** 3),
        ("1/x", "1, a", lambda x, a: 1 / x),
        ("max(x - a, 0) exp(-x)", "0, inf", lambda x, a: max(x - a, 0) * math.exp(-x)),
        ("I(x/(1 - x) < a) x^2", "0, 1", lambda x, a: (x / (1 - x) < a) * x**2),
    ],
)
def test_closed_forms_agree_with_quadrature(integrand, ends, reference):
    result = integral(integrand, ends)
    lower, upper = (float(evaluate(end, {A: 2.5})) for end in formulas(ends))
    cuts = [lower, *(cut for cut in (0, 5 / 7, 2.5) if lower < cut < upper), upper]
    expected = sum(quadrature.quad(reference, *span, args=(2.5,))[0] for span in zip(cuts, cuts[1:], strict=False))
    assert result.is_closed
    assert float(evaluate(result.value, {A: 2.5})) == pytest.approx(expected, rel=1e-7)


def test_a_series_is_summed():
    result = integral("x^2 a^x/x!", "0, inf", discrete=True)
    expected = sum(k**2 * 2.5**k / math.factorial(k) for k in range(60))
    assert result.is_closed
    assert float(evaluate(result.value, {A: 2.5})) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("integrand", "ends"),
    [("x^(-a) exp(-x)", "0, 1"), ("x/(1 + x^2)", "-inf, inf"), ("x^a exp(x - a x^(1/2))", "0, inf"), ("1", "0, inf")],
)
def test_divergence_is_read_from_the_tails(integrand, ends):
    with pytest.raises(Diverges):
        integral(integrand, ends)


def test_an_open_condition_is_stated():
    assert integral("x^(a - 4) exp(-x)", "0, inf").provided == [plain(formula("a > 3"))]
