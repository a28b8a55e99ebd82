"""Indexed models as a user meets them: their echo, the working of a sampler, LaTeX, and data from Python."""

import json
import unicodedata

import numpy as np
import pytest
import sympy

from symbayes import Problem
from symbayes.algebra.written import plain
from symbayes.cli.report import json_text
from symbayes.errors import InputError
from symbayes.outcome import Math, Settings
from symbayes.problem.session import Session
from symbayes.problem.showing.presenter import Presenter

GROUPS = """
mu ~ Normal(m, var=c)
theta[j] ~ Normal(mu, var=u) for j in 1..J
y[i, j] ~ Normal(theta[j], var=v) for i in 1..n[j], j in 1..J
"""
MIXTURE = """
assume w is vector(K)
mu[k] ~ Normal(m, var=c) for k in 1..K
z[i] ~ Categorical(w) for i in 1..n
y[i] ~ Normal(mu[z[i]], var=v) for i in 1..n
"""
CHAIN = """
x[0] ~ Normal(m, var=c)
x[t] ~ Normal(x[t-1], var=q) for t in 1..T
y[t] ~ Normal(x[t], var=r) for t in 1..T
"""
CHANGE = """
k ~ DiscreteUniform(1, n)
b ~ Gamma(shape=c, rate=d)
x[i] ~ Poisson(a if i <= k else b) for i in 1..n
"""
TOPICS = """
theta[d] ~ Dirichlet([a, a]) for d in 1..D
z[i, d] ~ Categorical(theta[d]) for i in 1..n[d], d in 1..D
"""


def outcomes(script):
    session = Session()
    return [outcome for line in script.strip().splitlines() for outcome in session.run(line, 1)]


def working(model, query):
    result = Problem(model).derive(query)
    assert result.unchecked == 0
    return unicodedata.normalize("NFC", " ".join(str(result).split()))


@pytest.mark.parametrize(
    ("model", "shown"),
    [(GROUPS, "y_ij | θⱼ ~"), (MIXTURE, "yᵢ | μ_zᵢ, zᵢ ~"), (CHAIN.rpartition("y[t]")[0], "xₜ | x_(t-1) ~")],
)
def test_a_declaration_is_echoed_given_the_members_that_it_uses(model, shown):
    formula = next(part for part in outcomes(model)[-1].question if isinstance(part, Math))
    assert formula.text.startswith(shown)


@pytest.mark.parametrize(
    ("model", "query", "phrases"),
    [
        (GROUPS, "theta[j] | rest", ["Find the full conditional", "nⱼ ȳ_(·j)", "(θⱼ - μ)²"]),
        (MIXTURE, "mu[k] | rest", ["Let nₖ = Σ I(zᵢ = k)", "nₖ ȳₖ = Σ[i: zᵢ = k] yᵢ", "1/c + nₖ/v"]),
        (MIXTURE, "z[i] | rest", ["P(zᵢ = k | rest)", "Σ_l w_l"]),
        (CHANGE, "b | rest", ["Gamma(shape c + Σ[i = k + 1..n] xᵢ, rate d + n - k)"]),
        (CHANGE, "k | rest", ["(1/n)", "Π[i = 1..k]"]),
        (CHAIN, "x[t] | rest", ["for t = 1, …, T - 1", "1/(2/q + 1/r)", "Take x_T"]),
    ],
)
def test_a_full_conditional_reads_like_a_textbook(model, query, phrases):
    text = working(model, query)
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert "Bayes" not in text and "numerical" not in text and "I(t" not in text


def test_a_bound_that_may_pass_the_sample_is_not_made_a_limit():
    assert "Σ[i > k] xᵢ" in working(CHANGE.replace("DiscreteUniform(1, n)", "Poisson(3)"), "b | rest")


def test_a_sampler_has_a_step_for_each_kind_of_member():
    updates = Problem(CHAIN).derive("gibbs(x | y)").updates
    q, r, c = sympy.symbols("q r c", real=True)
    precisions = {"x[0]": 1 / c + 1 / q, "x[t]": 2 / q + 1 / r, "x[T]": 1 / q + 1 / r}
    assert list(updates) == list(precisions)
    for name, update in updates.items():
        variance = update.parameters["var"]
        values = {"q": 2, "r": 3, "c": 5}
        found, wanted = (f.subs({s: values[s.name] for s in f.free_symbols}) for f in (variance, 1 / precisions[name]))
        assert (update.family, found) == ("Normal", wanted)


def test_json_lists_the_updates():
    script = "a ~ Exponential(rate=1)\nb ~ Gamma(shape=2, rate=1)\nx[i] ~ Gamma(shape=a, rate=b) for i in 1..n"
    row = json.loads(json_text("f", outcomes(f"{script}\nderive gibbs((a, b) | x)")[-1]))
    assert [(step["variable"]["text"], step["family"]) for step in row["updates"]] == [("a", None), ("b", "Gamma")]
    assert row["updates"][1]["text"] == "Gamma(shape 2 + n a, rate 1 + Σ xᵢ)"
    assert row["unchecked"] == 0


@pytest.mark.parametrize(
    ("model", "formula"),
    [
        (GROUPS, "theta[j] + y[i, j] + y[2, 1] + n[j]"),
        (GROUPS, "mean(y[i, j], i)"),
        (GROUPS, "sum(sum((y[i, j] - theta[j])^2, i), j)"),
        (GROUPS, "theta[j] sum(theta)"),
        (MIXTURE, "mu[z[i]] w[k]"),
        (MIXTURE, "sum((y[i] - mu[k])^2 I(z[i] = k), i)"),
        (MIXTURE, "prod(y[i]^I(z[i] = k), i)"),
        (MIXTURE, "sum(y[l] I(l != i), l) y[i]"),
        (CHAIN, "sum((x[t] - x[t-1])^2, t) + x[0] x[T]"),
        (CHANGE, "sum(x[1..k]) + 2 sum(x[i] I(i > k), i)"),
        (TOPICS, "theta[d][z[i, d]] theta[d][1]"),
    ],
)
def test_an_indexed_formula_reads_back_from_its_latex(model, formula):
    workspace = Problem(model)._workspace

    def read(text):
        statement = workspace.parse(f"derive {text}")
        lowering = workspace.lowering(statement)
        return plain(lowering.lower(statement.items[0])), statement, lowering.asking.context

    original, statement, context = read(formula)
    latex = Presenter(workspace, Settings()).printer(statement, context).math(original).latex
    assert read(f"${latex}$")[0] == original or Problem(model).check(f"${latex}$ = {formula}").verdict == "proved"


@pytest.mark.parametrize("data", [[[1, 2, 4], [3, 5]], [np.array([1, 2, 4]), np.array([3, 5])]])
def test_nested_data_come_from_python(data):
    model = "theta[j] ~ Gamma(shape=2, rate=1) for j in 1..J\ny[i, j] ~ Poisson(theta[j]) for i in 1..n[j], j in 1..J"
    assert Problem(model).given(y=data).derive("E[theta[2] | y]").value == pytest.approx(10 / 3)
    with pytest.raises(InputError, match="lists within a list"):
        Problem(model).given(y=[1, 2])
