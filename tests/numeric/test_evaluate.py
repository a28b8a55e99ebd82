import math
import statistics
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import ctx
from scipy import special, stats
from sympy import Integer, Rational, log, oo, pi

from symbayes.algebra import samples
from symbayes.algebra.calculus import DerivativeOf, IntegralOf, LimitOf, computed
from symbayes.algebra.conditions import Equal, Indicator, Less
from symbayes.algebra.lowering import formula
from symbayes.algebra.nodes import Inert, Label, element, item, symbol
from symbayes.algebra.special import IncompleteBeta, LowerGamma, StudentCdf, UpperGamma
from symbayes.algebra.written import filled, substitute
from symbayes.errors import CannotDerive, DoesNotExist, Undefined
from symbayes.numeric.evaluate.values import estimate, evaluate, function_of, holds
from symbayes.numeric.rounding import significant

x, y, a, b, n = map(symbol, "xyabn")
member = element("d")
AT = {x: Rational(3, 10)}


def close(wanted, relative=1e-12):
    return pytest.approx(wanted, rel=relative, abs=0)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("1 - Phi(15)", stats.norm.sf(15)),
        ("log(1 - Phi(300))", stats.norm.logsf(300)),
        ("Phi_inverse(10^(-300))", stats.norm.ppf(1e-300)),
        ("Gamma(10^12 + 1)/Gamma(10^12)", 1e12),
        ("log(2^(10^9))", 1e9 * math.log(2)),
        ("(1 + x/10^40)^(10^40)", math.exp(0.3)),
        ("B(x, 2.5) binomial(7, 3) 4!", special.beta(0.3, 2.5) * 35 * 24),
        ("digamma(x) + trigamma(x)", special.digamma(0.3) + special.polygamma(1, 0.3)),
        ("besseli(2, x) besselk(x, 20)", special.iv(2, 0.3) * special.kv(0.3, 20)),
        ("atan2(-x, -1) + sech(x) + erf(x)", math.atan2(-0.3, -1) + 1 / math.cosh(0.3) + math.erf(0.3)),
        ("floor(10 x) + ceil(10 x) + floor(10 x - 10^(-60))", 8),
        ("(-x)^3 + 0^0 + max(x, 1/4) + min(x, inf)", 1.573),
        ("Phi(inf x) + exp(-inf x) + 1/inf", 1),
        ("I(x + 10^(-50) > 0.3) + I(Phi(15) < 1) + I(10 x in 0..inf) + I(x in 0..inf)", 3),
        ("log(-x) if x > 0.3 else 2", 2),
    ],
)
def test_values(text, wanted):
    assert float(evaluate(formula(text), AT)) == close(wanted)


@pytest.mark.parametrize(
    "text", ["x - 0.3", "sqrt(x - 0.3)", "I(x > 0.3) log(-x)", "binomial(3, 5)", "Gamma(x + 1) - x Gamma(x)", "sin(pi)"]
)
def test_what_vanishes_is_exactly_zero(text):
    assert evaluate(formula(text), AT) == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1/(x - 0.3)", "division by zero"),
        ("log(-x)", "negative"),
        ("log(x - 0.3)", "zero"),
        ("(-x)^x", "not real"),
        ("Gamma(x - 0.3)", "gamma function"),
        ("Gamma(-10 x)", "gamma function"),
        ("inf - inf x", "infinity"),
    ],
)
def test_undefined(text, cause):
    with pytest.raises(Undefined, match=cause):
        evaluate(formula(text), AT)


def test_a_symbol_needs_a_value():
    with pytest.raises(CannotDerive, match="y has no value"):
        evaluate(x + y, AT)


@pytest.mark.parametrize(
    "value", [Rational(1, 4), Fraction(1, 4), 0.25, np.float64(0.25), mpmath.mpf(0.25), pi / pi / 4]
)
def test_kinds_of_value(value):
    assert evaluate(4 * x, {x: value}) == 1


def test_forty_digits():
    reference = mpmath.mp.clone()
    reference.dps = 60
    wanted = reference.betainc(2.5, 700, 0, reference.mpf(3) / 1000, regularized=True)
    assert abs(evaluate(formula("incomplete_beta(0.003, 2.5, 700)"), digits=40) / wanted - 1) < 1e-40


@pytest.mark.parametrize("p", [1e-290, 1e-9, 0.4, 0.99])
@pytest.mark.parametrize("shape", [1e-3, 3, 99.5, 3000.5, 1e7])
def test_incomplete_functions(shape, p):
    for other in (0.5, 40, 1e7):
        if 1e-300 < (point := float(special.betaincinv(shape, other, p))) < 0.9999:
            found = evaluate(IncompleteBeta(x, a, b), {x: point, a: shape, b: other})
            assert float(found) == close(special.betainc(shape, other, point), 1e-8)
    if (point := float(special.gammainccinv(shape, p))) > 1e-300:
        for expr in (UpperGamma(a, x), 1 - LowerGamma(a, x)):
            assert float(evaluate(expr, {x: point, a: shape})) == close(special.gammaincc(shape, point), 1e-8)
    assert float(evaluate(StudentCdf(x, a), {x: -30 * p, a: shape})) == close(stats.t.cdf(-30 * p, shape), 1e-8)


def test_a_beta_of_a_trillion_trials_is_normal():
    found = evaluate(IncompleteBeta(x, a, a), {x: Rational(1, 2) - Rational(1, 10**6), a: 10**12})
    assert float(found) == close(stats.norm.cdf(-1e-6 * math.sqrt(8e12 + 4)), 1e-10)


def test_statistics_of_a_sample():
    data = [1e9 + 0.1, 1e9 + 0.4, 1e9 + 0.4, 1e9 + 1.3]
    exact = [Fraction(repr(value)) for value in data]
    values = {member: data, n: 4}
    assert float(evaluate(samples.SampleVariance(member, n), values)) == close(float(statistics.variance(exact)))
    squares = samples.Total((member - samples.Mean(member, n)) ** 2, n)
    assert float(evaluate(squares, values)) == close(3 * float(statistics.variance(exact)))
    assert float(evaluate(samples.SampleMax(member, n) - item("d", 2), values)) == close(0.9)
    assert float(evaluate(log(samples.ProductOver(member, n)), values)) == close(sum(map(math.log, data)))


def test_a_summary_stands_in_for_the_sample():
    mean = samples.Mean(member, n)
    assert evaluate(2 * mean, {mean: 3}) == 6
    assert function_of(x * mean, [mean], {x: 2})(5) == 10


def test_a_changed_list_is_not_remembered():
    data = [1, 2]
    assert evaluate(samples.Total(member, n), {member: data}) == 3
    data.append(4)
    assert evaluate(samples.Total(member, n), {member: data}) == 7


def test_conditions():
    assert holds(Equal(x, Label("a")), {x: Label("a")})
    assert evaluate(Indicator(Equal(x, Label("a"))), {x: Label("b")}) == 0
    assert holds(Equal(x, pi), {x: 3.14159265}, digits=8)
    assert not holds(Equal(x, pi), {x: 3.14159265})
    assert not holds(Less(x, Rational(3, 10)), {x: evaluate(Rational(3, 10))})


def test_a_computed_number_takes_its_arguments():
    square = computed("q", [a], lambda values, digits: evaluate(a**2, values, digits))
    assert evaluate(substitute(square, {a: x + 1}) + filled(a, {a: Integer(5)}), {x: 2}) == 14
    assert float(evaluate(IntegralOf(square, a, Integer(0), Integer(1)), digits=8)) == close(1 / 3, 1e-8)


def test_a_node_can_bring_its_own_value():
    class Twice(Inert):
        def numeric_value(self, values, digits):
            return 2 * evaluate(self.args[0], values, digits)

    assert function_of(Twice(x + y) + 1, [x], {y: 1})(3) == 9


@pytest.mark.parametrize(
    ("text", "point", "wanted"),
    [("(1 + 1/x)^x", oo, math.e), ("(1 - cos(x))/x^2", 0, 0.5), ("x log(x)", 0, 0), ("log(x)", oo, math.inf)],
)
def test_limits(read, text, point, wanted):
    assert float(evaluate(LimitOf(read(text), x, read(point)))) == close(wanted)


def test_a_limit_must_agree_on_both_sides(read):
    with pytest.raises(DoesNotExist):
        evaluate(LimitOf(read("abs(x)/x"), x, read(0)))


def test_derivatives(read):
    assert float(evaluate(DerivativeOf(read("Phi(x)"), x, read(2)), AT)) == close(-0.3 * stats.norm.pdf(0.3))
    moving_jump = IntegralOf(read("I(y < x) y^2"), y, read(0), read(5))
    assert float(evaluate(DerivativeOf(moving_jump, x, read(1)), AT)) == close(0.09)


def test_the_error_bound_holds(read):
    value, bound = estimate(IntegralOf(read("1/(1 + x^2)"), x, -oo, oo), digits=8)
    assert abs(value - math.pi) <= bound + 1e-15 < 1e-7


def test_threads_do_not_disturb_each_other_or_the_libraries(read):
    before = ctx.prec, mpmath.mp.prec

    def work(k):
        return evaluate(IntegralOf(read("exp(-a x)"), x, read(0), oo), {a: k}, digits=6 + 3 * k) * k - 1

    with ThreadPoolExecutor(4) as pool:
        assert all(abs(error) < 10.0 ** -(6 + 3 * k) for k, error in enumerate(pool.map(work, range(1, 9)), 1))
    assert (ctx.prec, mpmath.mp.prec) == before


@pytest.mark.parametrize(
    ("text", "digits", "wanted"),
    [
        ("3/102", 4, "0.02941"),
        ("1.8976e-40", 4, "1.898e-40"),
        ("10^6", 4, "1000000"),
        ("0.99996", 4, "1.000"),
        ("-0.15", 1, "-0.2"),
        ("0.15 - 10^(-20)", 1, "0.1"),
        ("1/8", 5, "0.12500"),
        ("0", 3, "0"),
        ("10^(-10^7)/3", 2, "3.3e-10000001"),
    ],
)
def test_significant(text, digits, wanted):
    assert significant(evaluate(formula(text)), digits) == wanted
