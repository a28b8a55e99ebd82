import re

import pytest

from symbayes.errors import InputError, LimitExceeded
from symbayes.notation.plain import parse_statement
from symbayes.notation.tables import GRAMMARS, tables


@pytest.mark.parametrize("grammar", GRAMMARS, ids=lambda path: path.name)
def test_the_stored_tables_are_current(grammar):
    stored = grammar.with_suffix(".json").read_text(encoding="utf-8")
    assert stored == tables(grammar), "run python -m symbayes.notation.tables"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("derive -a^2 + 2^3^2", "(-(a^2)) + (2^(3^2))"),
        ("check E[θ | y] ≤ α₀·(1 − β)²", "E[theta | y] <= alpha0*((1 - beta)^2)"),
        ("y | θ ∼ Bin(n,\u00a0θ) # (", "y | theta ~ Bin(n, theta)"),
        ("check a ≈ 0.42 +/- 0.01", "a ≈ 0.42 +- 0.01"),
        ("check a +- b = c", "a + (-b) = c"),
        ("check a ≈ $b +- c$", "a ≈ $b +- c$"),
        ("derive column(“a − b.csv”, “c”)", 'column("a − b.csv", "c")'),
        ("derive a if t > 0 and t < 1 else b", "a if (t > 0) and (t < 1) else b"),
    ],
)
def test_a_statement_as_it_is_typed(plain, text, expected):
    assert plain(*parse_statement(text).items) == expected


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("assume a =< 3", "<= or >="),
        ("theta = Beta(1, 2)", "`theta ~ Beta(1, 2)`"),
        ("a <- 3", "`given a = 3`"),
        ("derive hpd(a, level=95%)", "0.95"),
        ("derive a % note", "starts with #"),
        ("derive a^{2}", "round brackets"),
        (r"derive \theta", "between $ signs"),
        ("derive ½ a", "(1/2)"),
        ("derive √a", "sqrt("),
        ("derive |a|", "abs(x)"),
        ("derive a if a > 0", "else B"),
        ("derive (a]", "closed by )"),
        ("derive (a # )", "( is never closed"),
        ("derive a)", "closes no bracket"),
        ("derive column('a.csv')", "double quotes"),
        ("Derive a", "did you mean derive?"),
        ("chek E[a] = 1", "did you mean check?"),
        ("derive a\x07", "U+0007"),
    ],
)
def test_an_error_offers_the_right_form(text, advice):
    with pytest.raises(InputError, match=re.escape(advice)):
        parse_statement(text)


@pytest.mark.parametrize("formula", ["(" * 5000 + "a" + ")" * 5000, "a^" * 5000 + "a"], ids=["brackets", "powers"])
def test_deep_nesting_is_refused(formula):
    with pytest.raises(LimitExceeded, match="limit of 60"):
        parse_statement(f"derive {formula}")
