import doctest
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy
import pandas
import pytest
import sympy
from scipy import special, stats

from symbayes import Problem, SymbayesError
from symbayes.errors import CheckFailed

a, b, n, x, theta = sympy.symbols("a b n x theta")
COUNTS = "theta ~ Gamma(shape=a, rate=b)\nx[i] ~ Poisson(theta) for i in 1..n"


def test_the_manual():
    manual = Path(__file__).parents[2] / "docs" / "python.md"
    text = manual.read_text(encoding="utf-8").replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, manual.name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted and not failed


def test_a_posterior_is_in_the_caller_s_symbols():
    posterior = Problem("theta ~ Gamma(shape=b, rate=a)\nx ~ Poisson(theta)").derive("theta | x")
    assert (posterior.family, posterior.parameters) == ("Gamma", {"shape": b + x, "rate": a + 1})
    density = posterior.expr.subs({a: 2, b: 3, x: 4, theta: 1.5})
    assert float(density) == pytest.approx(stats.gamma(7, scale=1 / 3).pdf(1.5))
    assert "Gamma" in posterior.latex and all(step.latex and step.reason for step in posterior.steps)
    assert r"\propto" in posterior._repr_markdown_() and r"\propto" in posterior._repr_latex_()


@pytest.mark.parametrize("holder", [list, iter, numpy.array, pandas.Series, lambda xs: numpy.array(xs, "float32")])
def test_a_sample_from_anything_that_holds_one(holder):
    problem = Problem(COUNTS).given(a=Fraction(1, 2), b=numpy.int64(2), x=holder([3, 1, 4]))
    assert problem.derive("E[theta | x]").expr == sympy.Rational(17, 10)


def test_verdicts_and_plots():
    problem = Problem("theta ~ Beta(a, b)")
    assert problem.check("E[theta] = m", m=a / (a + b))
    wrong = problem.check("E[theta] = b/(a + b)")
    assert not wrong and wrong.verdict == "refuted" and wrong.summary
    assert problem.given(a=2, b=3).plot("theta")._repr_svg_().startswith("<svg")


def test_a_problem_never_changes():
    general = Problem(COUNTS)
    particular = general.given(a=1, b=1, x=[2, 2])
    posterior = particular.derive("theta | x")
    particular.given(x=[9]).add("theta ~ Gamma(shape=5, rate=5)")
    with pytest.raises(SymbayesError):
        particular.given(a=-1)
    assert particular.derive("E[theta | x]").value == pytest.approx(5 / 3)
    assert "5" in posterior.latex and general.derive("E[theta | x]").value is None


def test_formulas_go_in_with_their_assumptions_and_dependencies():
    shape = sympy.Symbol("shape", positive=True)
    text = "p(theta) ∝ g for theta > 0\np(x | theta) = h for x in 0..inf\nz ~ Gamma(shape=1, rate=rate)"
    likelihood = theta**x * sympy.exp(-theta) / sympy.factorial(x)
    problem = Problem(text, g=theta ** (shape - 1) * sympy.exp(-theta / 2), h=likelihood, rate=shape + 1)
    assert problem.derive("theta | x").parameters == {"shape": shape + x, "rate": sympy.Rational(3, 2)}
    assert problem.derive("E[z]").expr == 1 / (shape + 1)


@pytest.mark.parametrize(
    ("query", "right"),
    [
        ("Gamma(a) B(a, b) binomial(a, b) a!", special.gamma(2.5) * special.beta(2.5, 1.5) * 2.5 * special.gamma(3.5)),
        ("Phi(b) + digamma(a) + max(a, b) I(a > b)", stats.norm.cdf(1.5) + special.digamma(2.5) + 2.5),
        ("P(theta < 0.3)", stats.beta(2.5, 1.5).cdf(0.3)),
        ("P(u > 2)", stats.gamma(2.5, scale=1 / 1.5).sf(2)),
        ("P(v < -b)", stats.t(2.5).cdf(-1.5)),
        ("quantile(w, p=0.9)", stats.norm(2.5, 1.5).ppf(0.9)),
    ],
)
def test_exact_answers_are_ordinary_sympy(query, right):
    model = "theta ~ Beta(a, b)\nu ~ Gamma(a, rate=b)\nv ~ StudentT(a, location=0, scale=1)\nw ~ Normal(a, sd=b)"
    expr = Problem(model).derive(query).expr
    assert float(expr.subs({a: sympy.Rational(5, 2), b: sympy.Rational(3, 2)}).evalf()) == pytest.approx(right)


def test_a_billion_trials_are_never_multiplied_out():
    problem = Problem("theta ~ Beta(1, 1)\ny ~ Binomial(n, theta)").given(n=10**9, y=10**8)
    assert problem.derive("theta | y").expr.has(sympy.beta)
    assert problem.derive("median(theta | y)").expr is None


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Problem("a ~ Beta(1, 1)\nx ~ Gamma(1, 2)"), r"(?s)2:5: .*rate=2.*\^\^\^"),
        (lambda: Problem("derive 1"), "call its derive"),
        (lambda: Problem("let z = g", g=sympy.zeta(a)), "zeta"),
        (lambda: Problem(COUNTS).given(x=pandas.Series([1, None, 3])), "value 2"),
        (lambda: Problem(COUNTS).given(x=pandas.Series([1, None], dtype="Int64")), "value 2"),
        (lambda: Problem(COUNTS).given(x=[1, -2]), "rules out"),
        (lambda: Problem(COUNTS).given(a='1", b = "2'), "quotation"),
        (lambda: Problem("x ~ Cauchy(0, 1)").derive("E[x]"), "does not exist"),
        (lambda: Problem().printed(detail="terse"), "brief"),
    ],
)
def test_errors(attempt, cause):
    with pytest.raises(SymbayesError, match=cause):
        attempt()


def test_working_is_checked_before_it_is_shown():
    result = Problem(COUNTS).derive("E[theta | x]")
    result._answers.formula += 1
    with pytest.raises(CheckFailed):
        _ = result.latex


def test_a_value_needs_no_printer():
    script = (
        f"import sys, symbayes; symbayes.Problem({COUNTS!r}).derive('E[theta | x]').expr\n"
        "assert not [name for name in sys.modules if name.startswith('symbayes.render')]"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
