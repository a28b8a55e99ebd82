import pytest

from symbayes.errors import InputError
from symbayes.notation.vocabulary import Macro
from symbayes.sources.latex import Macros, Reset, tex_statements
from symbayes.sources.script import SourceStatement


def read(text, path="chapter.tex"):
    found = [item for item in tex_statements(text, path) if not isinstance(item, Macros)]
    return [(" ".join(item.text.split()), item.line) if isinstance(item, SourceStatement) else item for item in found]


def macros(text, path="chapter.tex"):
    return [item for item in tex_statements(text + "\n% bayes: derive a", path) if isinstance(item, Macros)][-1]


@pytest.mark.parametrize(
    "display",
    [
        r"\[ a = b \]",
        "$$a = b.$$",
        r"\begin{equation}\label{eq:a_1} a = b \tag{3} \end{equation}",
        r"\begin{equation*} \begin{split} a = b \end{split} \end{equation*}",
        r"\begin{alignat}{2} a = b, \nonumber \\ \end{alignat}",
        r"costs 5\% or \$5, $x$$y$ \\[2pt] \verb|\[| \begin{gather} a = b % c" "\n" r"\end{gather}",
        r"\newcommand{\be}{\begin{equation}}\def\ee{\end{equation}} \be a = b \ee",
        r"\newenvironment{eq}{\begin{equation}}{\end{equation}} \begin{eq} a = b \end{eq}",
    ],
)
def test_a_bare_check_takes_the_next_display(display):
    assert read(f"\\[ z \\]\n% bayes: check\n{display}\n\\[ c = d \\]") == [("check $a = b$", 3)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("a &= b \\\\\n&\\propto c \\\\\n&\\quad \\times d", [(r"a &= b \\ &\propto c \\ &\quad \times d", 3)]),
        ("a &= b, \\\\\nc &= d \\\\\n&= e.", [("a &= b", 3), (r"c &= d \\ &= e", 4)]),
        ("a &= b \\\\\n-c &= d", [("a &= b", 3), ("-c &= d", 4)]),
        ("a \\\\\n= b + \\\\\nc = d", [(r"a \\ = b + \\ c = d", 3)]),
        (r"a &= b & c &= d", [("a &= b", 3), ("c &= d", 3)]),
        (r"a = b, \qquad \text{Var}(c) = d", [("a = b", 3), (r"\text{Var}(c) = d", 3)]),
        (r"a \sim b \quad\text{and}\quad \left(c\right) = d", [(r"a \sim b", 3), (r"\left(c\right) = d", 3)]),
        (r"a = b, \quad y = 0, 1, \ldots", [(r"a = b, \quad y = 0, 1, \ldots", 3)]),
        (r"a = b, \quad x > 0", [(r"a = b, \quad x > 0", 3)]),
        (r"a &= b && \text{since } c = d", [(r"a &= b && \text{since } c = d", 3)]),
        (r"a = \begin{cases} 1 & \text{if $b = c$} \\ 0 & b = d \end{cases}", None),
    ],
)
def test_chains_stay_whole_and_independent_equations_part(rows, expected):
    expected = expected or [(rows.replace("$b = c$", r"\(b = c\)"), 3)]
    found = read(f"% bayes: refute\n\\begin{{align}}\n{rows}\n\\end{{align}}")
    assert found == [(f"refute ${claim}$", line) for claim, line in expected]


def test_each_link_keeps_its_line():
    (claim,) = tex_statements("% bayes: check\n\\[\n a = b % note\n\n".rstrip() + "\n % more\n = c\n\\]", "a.tex")
    assert claim.line + claim.text[: claim.text.index("c$")].count("\n") == 5


def test_only_real_directives_are_run():
    text = (
        "% bayes: given x = [1,\n% bayes:   2]\ntext %bayes: a ~ flat\n% Bayes: a minister\n% % bayes: derive b\n"
        "\\begin{verbatim}\n% bayes: derive c\n\\end{verbatim}\n\\% bayes: derive d\n% bayes: reset\n% Bayes: derive e"
    )
    assert read(text) == [("given x = [1, 2]", 1), ("a ~ flat", 3), Reset(10), ("derive e", 11)]


def test_a_check_inside_a_display_takes_that_display():
    assert read("\\[ % bayes: check\na = b \\]\n\\[ c = d \\]") == [("check $a = b$", 2)]


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ("% bayes: check\n% bayes: reset", "no displayed equation", 1),
        ("% bayes: check\n\\[ a = b\n\ntext", "does not end", 2),
        ("% bayes: check\n\\[ \\]", "empty", 2),
        ("% bayes: check\n\\begin{align} a &= b & c &= d \\\\\n &= e & &= f \\end{align}", "several columns", 3),
        ("\n% bayes: macros absent.tex", "absent.tex: there is no such file", 2),
    ],
)
def test_a_fault_has_its_line_and_the_rest_goes_on(text, cause, line):
    found = read(text + "\n% bayes: derive a")
    (error,) = (item for item in found if isinstance(item, InputError))
    assert cause in error.message
    assert (error.line, found[-1][0]) == (line, "derive a")


def test_every_way_of_defining_a_macro():
    table = macros(
        r"""\newcommand{\a}{x} \renewcommand*\b[2][n]{#1{#2}} \providecommand{\a}{y} \def\c#1#2{#2#1}
        \DeclareMathOperator*{\V}{Var} \DeclarePairedDelimiter\abs\lvert\rvert \let\d\a \def\e[#1]{#1}
        \NewDocumentCommand{\f}{O{k} m}{#2} % \def\a{z}"""
    ).table
    assert table["a"] == table["d"] == Macro("x")
    assert (table["b"], table["c"], table["f"]) == (Macro("#1{#2}", 2, "n"), Macro("#2#1", 2), Macro("#2", 2, "k"))
    assert table["V"] == Macro(r"\operatorname{Var}")
    assert table["abs"].starred and table["e"].unreadable


def test_a_named_preamble_is_read_beside_the_file(tmp_path):
    (tmp_path / "my preamble.tex").write_text(r"\newcommand{\a}{x}\newcommand{\b}{y}")
    found = macros("% bayes: macros my preamble\n\\renewcommand{\\b}{z}", tmp_path / "chapter.tex")
    assert found == ({"a": Macro("x"), "b": Macro("z")}, (str(tmp_path / "my preamble.tex"),))
