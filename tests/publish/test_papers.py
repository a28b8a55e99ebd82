"""What makes an exam paper: the name box, room to answer, the variant, and the mark scheme."""

import re
import subprocess

import pytest

from symbayes.publish import PAGE_FORMATS
from symbayes.publish.formats.pages import typeset
from symbayes.publish.formats.pdf import compile_pdf
from symbayes.publish.running.mark_scheme import excess_marks
from symbayes.publish.running.source import run_source

PAPER = """\
---
title: Paper
%s
---
## Instructions {-}
Answer all.

## Seeds {points=12}
Of `bayes n` seeds, `bayes y` germinate.
```bayes hide
theta ~ Beta(2, 3)
y ~ Binomial(n, theta)
given n = 20, y = 7
```
### Posterior {points=4}
Find it.
```bayes
show p(theta | y) ∝ p(theta) p(y | theta) ∝ theta^(y + 1) (1 - theta)^(n - y + 2) {marks=2}
derive theta | y {marks=1}
```
### Mean {points=2, lines=40}
Find it.
```bayes
derive E[theta | y]
```
### Comment
Is the prior wise?
"""


def paper(front=""):
    document = run_source("paper.md", text=PAPER % front)
    assert document.status == 0
    return document


def room(document):
    return [int(lines) for lines in re.findall(r"\\answerlines\{(\d+)\}", typeset(document, "exam", "tex", False).text)]


@pytest.mark.parametrize("format", PAGE_FORMATS)
def test_only_the_paper_has_a_name_box(format):
    document = paper()
    assert "Student number" in typeset(document, "exam", format, False).text
    assert "Student number" not in typeset(document, "exam", format).text + typeset(document, "handout", format).text


def test_the_front_matter_sets_the_box_and_the_room():
    assert room(paper()) == [12, 40, 18]
    document = paper("name-box: Seat & row, Tutor\nanswer-lines: 1")
    assert room(document) == [4, 40, 6]
    assert r"Seat \& row" in typeset(document, "exam", "tex", False).text
    bare = paper("name-box: none\nanswer-lines: 0")
    assert room(bare) == [40]
    assert "Name" not in typeset(bare, "exam", "md", False).text


def test_a_sheet_with_no_points_has_no_room():
    assert room(run_source("a.md", text="## One\nWhy?\n")) == []


def test_prose_may_come_before_the_values_that_it_repeats():
    assert "Of $20$ seeds, $7$ germinate" in typeset(paper(), "exam", "md", False).text


def test_the_mark_scheme_adds_up_to_the_points():
    document = paper()
    scheme = typeset(document, "exam", "md").text.partition("## Mark scheme")[2]
    rows = [row.strip("|").split("|") for row in scheme.strip().splitlines()[2:]]
    assert [(row[0].strip(), row[2].strip()) for row in rows] == [
        *(("1 (a)", "2"), ("", "1"), ("", "1")),
        *(("1 (b)", "2"), ("1 (c)", "6"), ("Total", "12")),
    ]
    assert r"\propto" in rows[0][1] and "(9, 16)" in rows[1][1] and str(9 / 25) in rows[3][1]
    assert "Mark scheme" not in typeset(document, "exam", "md", False).text


def test_marks_beyond_the_points_get_a_warning():
    document = run_source("a.md", text="## A {points=1}\n```bayes\nderive 1 + 1 {marks=2}\n```")
    assert list(excess_marks(document)) == [(1, "the marks in this solution add up to 2, but it is worth 1")]


@pytest.mark.parametrize("law", ["Exponential(rate=1)", "Beta(0.3, 0.3)", "Normal(0, sd=s[i])"])
def test_drawn_data_have_even_decimals_and_stay_inside_their_range(law):
    model = f"x[i] ~ {law} for i in 1..30\n" + (f"given s = {[0.1, 30] * 15}\n" if "s[" in law else "")
    ((_, drawn),) = run_source("a.bayes", seed=1, text=f"{model}vary x").exercises[0].drawn
    values = drawn.strip("[]").split(", ")
    assert len({len(value.partition(".")[2]) for value in values}) == 1
    assert "Normal" in law or all(0 < float(value) < (1 if "Beta" in law else 99) for value in values)


@pytest.mark.typeset
def test_the_variant_is_on_every_page(program, tmp_path):
    program("pdflatex")
    (tmp_path / "a.pdf").write_bytes(compile_pdf(typeset(paper()._replace(variant="17"), "exam", "tex", False).text))
    text = subprocess.run([program("pdftotext"), tmp_path / "a.pdf", "-"], capture_output=True, text=True).stdout
    pages = text.split("\f")[:-1]
    assert len(pages) > 2 and all("Variant 17" in page for page in pages)
