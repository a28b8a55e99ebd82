"""`show`, the detail of a block, marks, and given values in a question."""

import csv
import re
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import pytest

from symbayes import Problem
from symbayes.errors import InputError
from symbayes.notebook import BayesMagic, CellFailed
from symbayes.outcome import Display
from symbayes.publish import PAGE_FORMATS
from symbayes.publish.formats.pages import typeset
from symbayes.publish.formats.pdf import run_tex
from symbayes.publish.running.exam import question_faults
from symbayes.publish.running.source import run_source
from symbayes.render.terminal import as_text

MODEL = "theta ~ Beta(a, b)\ny ~ Binomial(n, theta)\n"
MEAN = "E[theta | y] = (a + y)/(a + b + n)"
TYPED = r"50% & $a_b$ #1 <b> \input{x} {marks=9}"


def block(lines, words=""):
    return f"```bayes {words}\n{lines}\n```\n"


def sheet(*pieces, **overrides):
    return run_source("sheet.md", overrides, seed=1, text=f"## A\nDo it.\n{block(MODEL)}{''.join(pieces)}")


def last(lines):
    return run_source("a.bayes", text=MODEL + lines).outcomes[-1]


@pytest.mark.parametrize(
    ("chain", "printed"),
    [
        (f"{MEAN} < 1", "E[θ | y] = (a + y)/(a + b + n) < 1"),
        ("p(theta) ∝ theta^(a - 1) (1 - theta)^(b - 1)", "p(θ) ∝ θ^(a - 1) (1 - θ)^(b - 1)"),
        ("theta | y ~ Beta(y + a, n - y + b)", "θ | y ~ Beta(y + a, n - y + b)"),
        ("theta ~ Beta(a, b) = Beta(2 a - a, b)", "θ ~ Beta(a, b) = Beta(2 a - a, b)"),
        ("2/6 = 1/3 ≈ 0.333", "2/6 = 1/3 ≈ 0.333"),
        ("3/1^2 = 1 * 3/1", "3/1² = 1 · 3/1"),
        ("(a + b)^2 >= 4 a b", "(a + b)² ≥ 4 a b"),
        ("E[1/theta] = (a + b - 1)/(a - 1)", "E[1/θ] = (a + b - 1)/(a - 1) provided that a > 1."),
        ("a^2 < a for 0 < a < 1", "a² < a for 0 < a < 1."),
    ],
)
def test_a_chain_is_printed_as_written_with_no_verdict(chain, printed):
    outcome = last(f"show {chain}")
    assert (outcome.keyword, outcome.status) == ("show", 0)
    assert " ".join(as_text(outcome).split()) == printed


def test_each_reason_stands_beside_its_link():
    outcome = last(
        'show a (a + b) = a^2 + a b because "expand"\n  # why\n  = a b + a^2\n  > a b because "a is positive"'
    )
    (display,) = outcome.blocks
    assert [line.reason for line in display.lines] == [("expand",), (), ("a is positive",)]


def test_the_authors_latex_is_kept_with_its_macros(tmp_path):
    (tmp_path / "mine.tex").write_text(r"\newcommand{\E}{\mathbb{E}}")
    chain = r"show $\E\bigl[\theta\bigr] &= \dfrac{a}{a+b} \\ &\leq 1$"
    document = run_source(tmp_path / "a.md", text=f"---\npreamble: mine.tex\n---\nDo it.\n{block(MODEL + chain)}")
    assert r"\mathbb{E}\bigl[\theta\bigr]&=\dfrac{a}{a+b}\le1" in typeset(document).text.replace(" ", "")
    assert "𝔼" in typeset(document, format="html").text


def test_a_link_that_fails_stops_the_build_with_its_line(symbayes, tmp_path):
    (tmp_path / "a.md").write_text("Do it.\n" + block(f"{MODEL}show {MEAN}\n  = (a + y)/(b + n)\n  < 2"))
    result = symbayes("build", "a.md", "--to", "tex")
    assert result.returncode == 1
    assert re.search(r"a\.md:6: refuted: .*second link", result.stdout + result.stderr)
    assert not list(tmp_path.glob("output/*.tex"))


def test_it_is_checked_in_every_variant(symbayes, tmp_path):
    for name, claim, status in (("good", "n/2", 0), ("bad", "2", 1)):
        lines = f"y ~ Binomial(n, 1/2)\nvary n in [4, 6]\nshow E[y] = {claim} {{marks=1}}\nderive Var[y]"
        (tmp_path / f"{name}.md").write_text("Do it.\n" + block(lines))
        assert symbayes("build", f"{name}.md", "--variants", "2", "--to", "md", "-o", name).returncode == status
    (key,) = tmp_path.glob("good/**/*.csv")
    assert sorted(float(row["value"]) for row in csv.DictReader(key.open(encoding="utf-8-sig"))) == [1, 1.5]


@pytest.mark.parametrize("format", PAGE_FORMATS)
def test_it_stays_off_the_question_sheet_and_so_do_marks(format):
    document = sheet(block(f'show {MEAN} because "zebra" {{marks=7}}\nderive E[theta] {{marks=1}}'))
    questions, solutions = (typeset(document, "exam", format, it).text for it in (False, True))
    for secret in ("zebra", "7 marks", "1 mark"):
        assert secret in solutions
        assert secret not in questions
    assert "roved" not in solutions


def test_a_reason_is_text_in_html():
    html = typeset(sheet(block(f'show {MEAN} because "{TYPED}"')), format="html").text
    assert TYPED in unescape(html)
    assert "<b>" not in html
    assert "[9 marks]" not in html


@pytest.mark.typeset
@pytest.mark.parametrize("style", ["handout", "slides"])
def test_tex_sets_reasons_and_marks(style, program):
    program("pdflatex")
    lines = f'show {MEAN} because "{TYPED}" {{marks=2}}\nderive E[theta] for a in [1, 2] {{marks=0.5}}'
    assert "Overfull" not in run_tex(*typeset(sheet(block(lines)), style)).log


def test_a_distribution_that_was_shown_is_cited():
    document = sheet(
        "###\nOne.\n", block("show theta | y ~ Beta(a + y, b + n - y)"), "###\nTwo.\n", block("derive E[theta | y]")
    )
    text = as_text(document.outcomes[-1])
    assert "(a)" in text
    assert "∝" not in text


@pytest.mark.parametrize(
    "lines",
    [
        "show ~ Poisson(3)\nderive E[show]",
        "show | theta ~ Poisson(3)\nderive E[show]",
        "show[i] ~ Poisson(3) for i in 1..2\nderive E[show[1]]",
        "show ^2 ~ Poisson(3)\nderive E[show^2]",
        "given show = 1, because = 3\nderive (0 +\nshow because)",
    ],
)
def test_show_is_still_a_name(lines):
    document = run_source("a.bayes", text=MODEL + lines)
    assert (document.status, document.outcomes[-1].value) == (0, 3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"show {MEAN} because the tower rule", "in quotes"),
        (f'check {MEAN} because "why"', "`show` line"),
        (f"check {MEAN} {{marks=1}}", "marks go at the end"),
        ("derive {marks=1} E[theta]", "marks go at the end"),
        ("derive E[theta] {marks=two}", "must be a number"),
        ("show E[theta]", "not a claim"),
        ("show E[theta] = c", "c"),
    ],
)
def test_a_slip_is_explained(line, cause):
    outcome = last(line)
    assert outcome.line == 3
    assert cause in outcome.error


def test_python_and_notebooks():
    assert "[the mean]" in str(Problem(MODEL).show(f'{MEAN} because "the mean"'))
    with pytest.raises(InputError, match="refuted"):
        Problem(MODEL).show("E[theta] = a/b")
    shown = []
    magic = BayesMagic(SimpleNamespace(display_pub=SimpleNamespace(publish=shown.append)))
    with pytest.raises(CellFailed, match="line 5: refuted"):
        magic.bayes("", f"{MODEL}show {MEAN}\nshow E[theta] = a/b")
    assert r"\frac{a + y}{a + b + n}" in shown[-1]["text/markdown"]


def rows(outcome):
    return sum(len(it.lines) for it in outcome.blocks if isinstance(it, Display))


def test_a_block_has_less_working_and_the_next_has_all_again():
    posterior = "derive theta | y"
    full, brief, answer = (rows(sheet(block(posterior, words)).outcomes[-1]) for words in ("", "brief", "hide answer"))
    assert full > brief > answer == 1
    assert rows(sheet(block("derive E[theta]", "answer"), block(posterior)).outcomes[-1]) == full
    assert rows(sheet(block(posterior, "brief"), detail="answer").outcomes[-1]) == 1
    assert sheet(block(posterior, "brief answer")).status == 2


@pytest.mark.parametrize(
    ("pieces", "value"),
    [
        ([block("given n = 20"), "`bayes n`"], "20"),
        ([block("given a = 1.234560"), "`bayes a`"], "1.234560"),
        ([block("vary n in [30], y in [7]"), "`bayes y`"], "7"),
        ([block("x[i] ~ Poisson(theta) for i in 1..4\ngiven sum(x) = 9"), "`bayes sum(x)`"], "9"),
        ([block("x[i] ~ Poisson(theta) for i in 1..2\ngiven x = [3, 1]"), "`bayes x`"], "(3, 1)"),
        ([block("given n = 20", "hide"), "`bayes n`"], "20"),
        ([block("given n = 20"), block("given n = 30", "hide"), "`bayes n`"], "30"),
        (["`bayes n`\n", block("vary n in [12]", "hide")], "12"),
        (["::: solution\n", block("given n = 20", "hide"), ":::\n", "`bayes n`"], None),
        (["::: solution\n", block("given n = 20"), ":::\n", "`bayes n`"], None),
        ([block("given n = 20"), "`bayes n + 1`"], None),
        ([block("given n = 20\nlet m = n"), "`bayes m`"], None),
    ],
)
def test_a_question_may_repeat_only_a_value_that_is_given_outside_the_solution(pieces, value):
    document = sheet(*pieces)
    assert document.status == 0
    assert bool(question_faults(document)) == (value is None)
    assert value in (None, document.outcomes[-1].answer.text)


def test_the_example_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "handouts.md").read_text(encoding="utf-8")
    document = run_source("a.md", seed=1, text=re.search(r"own working\n.*?````markdown\n(.*?)````", manual, re.S)[1])
    drawn = dict(document.exercises[0].drawn)
    assert f"Of ${drawn['n']}$ seeds, ${drawn['y']}$ germinate" in typeset(document, "exam", "md", False).text
    assert re.findall(r"\[(\d) marks?\]", typeset(document, "exam", "md").text) == ["2", "1", "1"]
