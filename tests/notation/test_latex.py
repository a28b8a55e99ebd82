from pathlib import Path

import pytest

from symbayes.errors import InputError, LimitExceeded
from symbayes.notation import tree
from symbayes.notation.latex import read_latex, read_latex_with_ranges
from symbayes.notation.vocabulary import Macro, Vocabulary

NAMES = "n a b c k t mu0 mu_n sigma nu lambda s2 theta_hat theta_star rate_A prior_mean tau2 SS theta y mu z"
MODEL = Vocabulary(
    names=NAMES.split(),
    random=("theta", "y", "x", "mu", "z"),
    samples={"x": "n", "w": "n"},
    vectors={"v", "alpha"},
    matrices={"X", "Sigma"},
    functions={"K"},
    spellings={"s2": r"\omega^2"},
)


def pairs(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()[1:]
    return list(zip(lines[::2], map(str.strip, lines[1::2]), strict=True))


def written(source, start=0):
    return tree.Latex(source, (start, start + len(source) + 2))


@pytest.mark.parametrize(("source", "expected"), pairs("formulas.txt"))
def test_a_formula_reads_as_books_mean_it(plain, source, expected):
    formula, ranges = read_latex_with_ranges(written(source), MODEL)
    assert "  for ".join(map(plain, (formula, *ranges))) == expected


@pytest.mark.parametrize(("source", "cause"), pairs("refusals.txt"))
def test_what_is_doubtful_is_named(source, cause):
    with pytest.raises(InputError) as caught:
        read_latex_with_ranges(written(source), MODEL)
    assert cause in caught.value.message
    assert 1 <= caught.value.span[0] < caught.value.span[1] <= len(source) + 2


@pytest.mark.parametrize(
    ("source", "vocabulary", "expected"),
    [
        ("p(1-p)^2", Vocabulary(names=["p"], random=["p"]), "p*((1 - p)^2)"),
        ("p(y)", Vocabulary(names=["p", "y"], random=["p", "y"]), "f(y)"),
        (r"\Gamma(a+b) \log a", Vocabulary(names=["Gamma", "log", "a", "b"]), "Gamma(a + b)*log(a)"),
        (r"\psi(a+b)", Vocabulary(names=["psi"]), "psi*(a + b)"),
        (r"\Phi(\Phi^T\Phi)", Vocabulary(matrices=["Phi"]), "Phi*(Phi'*Phi)"),
        ("a^T", Vocabulary(names=["a", "T"]), "a^T"),
        (r"\int_0^1 d\,t^d\,dt", Vocabulary(names=["d"]), "integral(d*(t^d), t, 0, 1)"),
        (r"\frac{d a}{d b}", Vocabulary(names=["d"]), "(d*a)/(d*b)"),
        (r"\bar{x}", Vocabulary(names=["x_bar"], samples={"x": "n"}), "x_bar"),
        (r"\phi + \varphi", Vocabulary(names=["phi", "varphi"]), "phi + varphi"),
        (r"\mu + \bm\mu", Vocabulary(names=["mu", "m"], spellings={"m": r"\boldsymbol{\mu}"}), "mu + m"),
        (r"2\Delta t", Vocabulary(names=["h"], spellings={"h": r"\Delta t"}), "2*h"),
        (r"\sum_{j=1}^2 j a_j", Vocabulary(names=["a1", "a2"]), "(1*a1) + (2*a2)"),
        (r"\mathbb{E}_{}[a]", Vocabulary(), "E[a]"),
        (r"(\mathit{rate} - a)", Vocabulary(names=["rate"]), "rate - a"),
        (r"\sum_{i=1}^{5} x_i", Vocabulary(samples={"x": "5"}), "sum(x[i])"),
    ],
)
def test_the_model_settles_what_a_mark_means(plain, source, vocabulary, expected):
    assert plain(read_latex(written(source), vocabulary)) == expected


def test_positions_are_those_of_the_statement():
    text = "check $a =\n \\frac{1}{b}$"
    claim = read_latex(written(text[7:-1], 6), MODEL)
    assert [text[slice(*side.span)] for side in claim.operands] == ["a", r"\frac{1}{b}"]


def test_macros_expand_as_in_tex(plain):
    macros = {
        "ex": Macro(r"\mathbb{E}\left[#2 \mid #1\right]", 2, "y"),
        "half": Macro(r"\frac12"),
        "old": Macro(r"\exp", is_alias=True),
        "exp": Macro(r"\old\left(#1\right)", 1),
    }
    found = read_latex(written(r"\ex\theta + \ex[x]{\half\theta} + \exp{a+b}"), MODEL._replace(macros=macros))
    assert plain(found) == "E[theta | y] + E[(1/2)*theta | x] + exp(a + b)"


@pytest.mark.parametrize(
    "source",
    [r"\loop", r"\twice" * 30 + " a", "{" * 999 + "a" + "}" * 999, "(" * 999 + "a" + ")" * 999, r"\log" * 5000 + " a"],
    ids=["loop", "doubling", "braces", "brackets", "functions"],
)
def test_limits_are_stated(source):
    macros = {"loop": Macro(r"\loop"), "twice": Macro(r"\twice{#1#1}", 1)}
    with pytest.raises(LimitExceeded, match="limit of"):
        read_latex(written(source), MODEL._replace(macros=macros))
