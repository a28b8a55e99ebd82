"""Markdown and LaTeX as lecturers already write them."""

import re
from pathlib import Path

import pytest

from symbayes.publish import PAGE_FORMATS
from symbayes.publish.formats.html import content_html
from symbayes.publish.formats.maths import mathml, portable
from symbayes.publish.formats.pages import typeset
from symbayes.publish.formats.pdf import compile_pdf
from symbayes.publish.formats.respelling import for_mathjax
from symbayes.publish.running.exam import question_faults
from symbayes.publish.running.source import run_source
from symbayes.sources.content import plain_text, walk
from symbayes.sources.markdown import read_handout

MANUAL = (Path(__file__).parents[2] / "docs" / "handouts.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"````markdown\n(.*?)````", MANUAL, re.S)[1]


def run(text, path="a.md"):
    document = run_source(path, text=text)
    assert [it.error for it in document.outcomes if it.error] == []
    return document


def faults(text, path="a.md"):
    return [(it.line, it.error) for it in run_source(path, text=text).outcomes if it.error]


def tex(text):
    return typeset(run(text)).text.partition(r"\begin{document}")[2]


def test_the_example_in_the_manual():
    page = tex(EXAMPLE)
    for piece in ("Notes on “odds”", "Statistics 301", r"\raggedright Notation}", r"\item[b.]", r"\item[(ii)]"):
        assert piece in page
    assert "Prove (1)." in page and page.count(r"\tag") == 1 and r"\footnotetext[1]{Its probability" in page
    html = typeset(run(EXAMPLE), format="html").text
    assert "𝟙" in html and "(1)" in html and "School" not in html and "merror" not in html


@pytest.mark.parametrize(
    ("front", "author", "date"),
    [
        ("author:\n  - name: Ann\n    affiliations:\n      - name: U\n  - name: Bo\n    email: b@u", "Ann, Bo", None),
        ("authors:\n- name:\n    given: Ann\n    family: Lee\n- Bo", "Ann Lee, Bo", None),
        ("author:\n  name: Ann\n  url: https://u.org\ndate: today", "Ann", None),
        ('author: ["Lee, A.", Bo]\ndate: "`r Sys.Date()`"', "Lee, A., Bo", None),
        ("author: [{name: Ann, orcid: 1}]\ndate: 2 May\ndate-format: long", "Ann", "2 May"),
        ("template: a.tex\ndata: a.csv\nlink-citations: true\nfig.cap: x\n'quoted key': 1", None, None),
        ("tags: [\n  a,\n  b\n]\noutput:\n  pdf_document:\n    title: no\noutput: again", None, None),
    ],
)
def test_other_tools_front_matter_is_read_or_ignored(front, author, date):
    fields, _, faults, _ = read_handout(f"---\ntitle: T\n{front}\n---\nText\n")
    assert faults == ()
    expected = {"title": "T", "author": author, "date": date}
    assert {key: it.value for key, it in fields.items()} == {key: it for key, it in expected.items() if it}


def test_the_macros_of_header_includes_are_read_and_nothing_of_it_is_run():
    front = "---\nheader-includes:\n  - \\usepackage{bbm}\n  - \\newcommand{\\E}{\\mathbb{E}}\n---\n$\\E x$"
    assert r"\mathbb{E}" in (page := typeset(run(front)).text) and "bbm" not in page


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("a. x\nb. y", "a. b."),
        ("Find:\n(i) x\n(ii) y\n\n(iii) z\n(iv) w", "(i) (ii) (iii) (iv)"),
        ("a) x\n    i. y\n    ii. z\nb) w", "a) i. ii. b)"),
        ("1. x\n   (a) y\n   (b) z\n2. w", "1. (a) (b) 2."),
        ("a. x\n\n```bayes\nderive 1\n```\n\nb. y", "a. b."),
        ("(h) x\n(i) y\n(j) z", "(h) (i) (j)"),
        ("A. x\nB. y\n\nThen\n\n(1) z\n(2) w", "A. B. (1) (2)"),
        ("A. Smith wrote\n\np. 5 says\n\nas in part\n(a) above, e.g. this\n\n(x, y) is a pair", ""),
    ],
)
def test_lists_count_as_they_are_typed(text, labels):
    assert re.findall(r"\\item\[(.*?)\]", tex(text)) == labels.split()


def test_a_block_indented_under_a_letter_is_run():
    (exercise,) = run("(iii) Add.\n\n    ```bayes\n    derive 1 + 1\n    ```\n").exercises
    assert [it.value for it in exercise.results] == [2]


@pytest.mark.parametrize("text", ["(a) Solution:\n\nIt is 3.", "Why?[^1]\n\n[^1]: Answer: 3."])
def test_a_solution_in_a_list_or_a_note_is_still_noticed(text):
    assert question_faults(run(text))


@pytest.mark.parametrize("format", PAGE_FORMATS)
def test_the_note_of_a_solution_stays_off_the_paper(format):
    document = run(
        "Why?[^q] And?^[Inline $x$.]\n\n::: solution\nSo.[^s]\n:::\n\n[^q]: Asked.\n[^s]: SECRET\n[^u]: SECRET"
    )
    paper = typeset(document, "exam", format, False).text
    assert "Asked." in paper and "Inline" in paper and "SECRET" not in paper
    assert typeset(document, "exam", format).text.count("SECRET") == 1
    assert typeset(document, "slides", format).text.count("SECRET") == 1


def test_an_unnumbered_heading_takes_no_number_from_the_rest():
    text = "## Notes {-}\nx\n## One {#sec-a .big points=2}\nx\n"
    text += "### Hint {.unnumbered}\nx\n### P\nx\n## The set {1, 2}\n`bayes 1`"
    found = [(it.label, plain_text(it.title), it.points) for it in run(text).sections]
    assert found == [
        ("", "Notes", None),
        ("1", "One", 2),
        ("", "Hint", None),
        ("(a)", "P", None),
        ("2", "The set {1, 2}", None),
    ]


def test_references_have_the_numbers_that_latex_would_give():
    text = r"""See \eqref{c}, Eq.~\ref{a} and $\eqref{t}$.
\begin{equation} a \label{a} \end{equation}
\begin{align} b &= \begin{cases} 1 \\ 2 \end{cases} \\ &= 3 \nonumber \\
&= c \label{c} \\ &= 4 \tag{A}\label{t} \end{align}
"""
    page = tex(text)
    assert "See (3), Eq.~1 and" in page and r"\text{(A)}" in page
    assert re.findall(r"\\tag\{(.)\}", page) == ["1", "2", "3", "A"]
    assert faults("\n\nSee \\eqref{nope}.") == [(3, r"no displayed equation has \label{nope}")]


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        (r"\begin{eqnarray*} a &=& b \\ && +c \end{eqnarray*}", r"\begin{align*}a&=b\\&{}+c\end{align*}"),
        (r"\begin{dcases*} a & if $b$ \end{dcases*}", r"\begin{cases}\displaystylea&\text{if}{b}\text{}\end{cases}"),
        (r"{\rm Var_{x}} + \bf y", r"{\mathrm{Var_{x}}}+\mathbf{y}"),
        (r"\mbox{\rm if} \mathbbm{R}", r"\mbox{if}\mathbb{R}"),
    ],
)
def test_older_latex_is_respelled(typed, plain):
    assert portable(typed, True).replace(" ", "") == plain


@pytest.mark.parametrize(("name", "shown"), [(r"\mathbb{E}", "𝔼"), (r"\rm Var", "Var"), (r"Inv-\chi^2", "χ")])
def test_an_operator_may_have_a_font_or_a_power(name, shown):
    assert shown in re.sub("<[^>]*>", "", mathml(portable(rf"\operatorname{{{name}}}(x)", False)))


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        (r"\textcolor{red}{x^2} y", r"{\color{red}{x^2}} y"),
        (r"{\color{red} a b} c", r"{{\color{red}{ a b}}} c"),
        (r"\ensuremath{x} \textnormal{if} \textup{so} \pounds 5", r"{x} \textrm{if} \textrm{so} \text{£} 5"),
        (r"\text{free of $\theta_{1}$.}", r"{\text{free of }{\theta_{1}}\text{.}}"),
        (r"\text{95\% of a\_b \{c\}}", r"{\text{95% of a_b }{\{}\text{c}{\}}}"),
    ],
)
def test_maths_in_a_quiz_is_within_mathjax_2(typed, shown):
    assert for_mathjax(typed) == shown


def test_moodle_makes_no_icon_of_prose():
    html = content_html(run("Successes (y) of trials (n).").exercises[0].content, "tex")
    assert re.findall('<span class="nolink">(.*?)</span>', html) == ["(y)", "(n)"]


def test_straight_quotes_open_and_close():
    content = read_handout("""A "*fair*" coin, '$p$', Bayes' rule and `"code"`.""").content
    assert "".join(node.text for node in walk(content)) == """A “fair” coin, ‘p’, Bayes’ rule and "code"."""


@pytest.fixture
def course(tmp_path):
    files = {
        "mine.tex": "\\usepackage[final]{course} % SECRET\n\\input more/defs\n%\\input{missing}\n",
        "course.sty": "\\ProvidesPackage{course}\\DeclareOption{final}{}\\ProcessOptions\r\n"
        "\\RequirePackage[margin=1in]{geometry}\\RequirePackage[dvipsnames]{xcolor}\r\n"
        "\\def\\my@own{1}\\newcommand{\\E}{\\mathbb{E}} % SECRET\r\n\\endinput\r\n",
        "more/defs.tex": "\ufeff\\newcommand{\\prob}[1]{P(#1)}\n\\endinput\nSECRET",
    }
    (tmp_path / "more").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    return run("---\npreamble: mine.tex\n---\n$\\E x = \\prob{A}$", tmp_path / "a.md")


def test_a_preamble_loads_the_files_beside_it(course):
    assert [Path(path).name for path in course.inputs] == ["mine.tex", "course.sty", "defs.tex"]
    assert "𝔼" in typeset(course, format="html").text
    assert "P(A)" in (page := typeset(course).text) and "SECRET" not in page


def test_a_preamble_reads_nothing_above_its_folder_and_does_not_load_itself(tmp_path):
    (tmp_path / "private.tex").write_text("SECRET")
    (folder := tmp_path / "course").mkdir()
    (folder / "p.tex").write_text(r"\input{../private}")
    assert "SECRET" not in run("---\npreamble: p.tex\n---\nx", folder / "a.md").preamble
    (folder / "p.tex").write_text(r"\input{p}")
    assert faults("---\npreamble: p.tex\n---\nx", folder / "a.md") == [(2, "p.tex: p.tex loads itself")]


@pytest.mark.typeset
@pytest.mark.parametrize("style", ["exam", "slides"])
def test_tex_takes_it_all(course, style, program):
    program("pdflatex")
    document = run(EXAMPLE)._replace(preamble=course.preamble)
    assert compile_pdf(typeset(document, style).text).startswith(b"%PDF")
