import pickle
import re
import subprocess
import sys

import pytest

from symbayes.publish.formats.pages import typeset
from symbayes.publish.running.source import run_source
from symbayes.sources.content import plain_text

MODEL = "```bayes\ntheta ~ Beta(1, 1)\ny ~ Binomial(10, theta)\ngiven y = 3\n```\n"
MEAN = "```bayes\nderive E[theta | y]\n```\n"


def handout(text, **overrides):
    return run_source("sheet.md", overrides, text=text)


def errors(document):
    return [(outcome.line, outcome.error) for outcome in document.outcomes if outcome.error]


def test_a_part_keeps_the_model_and_an_exercise_starts_afresh():
    document = handout(f"## One\n{MODEL}### Part\n{MEAN}## Two\n{MEAN}")
    (result,) = document.exercises[0].parts[0].results
    assert (result.line, result.value) == (9, pytest.approx(4 / 12))
    assert [line for line, _ in errors(document)] == [13]
    assert pickle.loads(pickle.dumps(document)) == document


def test_titles_labels_and_points():
    document = handout(
        "# Paper\n## Instructions\nBe brief.\n## First\n### {points=1.5}\nA\n### More {points=2}\nB\n"
        "## Question 2 {points=4}\nC\n## Question a prior {points=1}\nD\n"
    )
    assert plain_text(document.title) == "Paper"
    assert [(it.label, plain_text(it.title), it.points) for it in document.sections] == [
        ("", "Instructions", None),
        ("1", "First", 3.5),
        ("(a)", "", 1.5),
        ("(b)", "More", 2),
        ("", "Question 2", 4),
        ("3", "Question a prior", 1),
    ]
    assert document.points == 8.5


def test_options_win_over_the_front_matter():
    text = f"---\ndigits: 2\nbrackets: round\n---\n{MODEL}`bayes E[theta | y]`"
    assert handout(text).outcomes[-1].answer.latex == "0.33"
    assert handout(text, digits=6).outcomes[-1].answer.latex == "0.333333"
    assert handout(text, digits=6).settings.brackets == "round"


def test_every_fault_is_reported_with_its_line(tmp_path):
    (tmp_path / "fake.png").write_text("not a picture")
    text = (
        "---\npreamble: absent.tex\ntemplates: absent\n---\n## A {points=x}\n$\\frac{1}$\n![](absent.png)\n"
        "![](fake.png)\n![](https://example.org/a.png)\n## B {points=1}\n### {points=2}\n"
    )
    assert sorted(line for line, _ in errors(run_source(tmp_path / "a.md", text=text))) == [2, 3, 5, 6, 7, 8, 9, 10]


def test_a_script_needs_no_markdown_or_templates():
    code = (
        "import sys; from symbayes.publish.running.source import run_source;"
        "assert run_source('a.bayes', text='x ~ Poisson(2)').status == 0;"
        "assert not {'markdown_it', 'jinja2', 'math_core'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_macros_of_a_preamble_are_expanded_and_vetted(tmp_path):
    (tmp_path / "mine.tex").write_text(
        r"\newcommand{\E}[2][\theta]{\mathbb{E}_{#1}[#2]} \DeclareMathOperator{\Var}{Var} % \def\Var{no}"
        "\n"
        r"\def\again{\again} \newcommand{\peek}{\input{notes}}"
    )
    text = "---\npreamble: mine.tex\n---\n$\\E{x} + \\Var x$\n$\\again$\n$\\peek$"
    document = run_source(tmp_path / "a.md", text=text)
    formula = document.exercises[0].content[0].children[0].text
    assert formula.replace(" ", "") == r"\mathbb{E}_{\theta}[x]+\operatorname{Var}x"
    assert [line for line, _ in errors(document)] == [5, 6]


def test_a_latex_file_becomes_a_report():
    text = (
        "\\newcommand{\\t}{\\theta}\n% bayes: theta ~ Beta(2, 3)\n% bayes: check\n\\[ E[\\t] = 2/5 \\]\n"
        "% bayes: reset\n% bayes: theta ~ Beta(3, 3)\n% bayes: check\n\\[ E[\\t] = 2/5 \\]\n% bayes: check\n"
    )
    document = run_source("book.tex", text=text)
    assert [[it.verdict for it in model.results] for model in document.exercises] == [["proved"], ["refuted", None]]
    report = typeset(document, format="md").text
    assert "1 not checked, 1 proved, 1 refuted" in report
    assert report.index("**Line 4.**") < report.index("**Line 8.**") < report.index("no displayed equation")


def solution_of(*queries, prose="Do it."):
    lines = "".join(f"derive {query}\n" for query in queries)
    return typeset(handout(f"## A\n{prose}\n{MODEL}```bayes\n{lines}```\n"), format="md").text


@pytest.mark.parametrize(
    ("queries", "topics"),
    [
        (["E[theta | y]"], []),
        (["theta | y", "E[theta | y]", "E[theta]"], ["Posterior distribution.", "Posterior mean.", "Prior mean."]),
        (["y", "mle(theta | y)"], ["Prior predictive distribution.", "Maximum likelihood estimate."]),
        (["Var[y/10 | theta]", "1/fisher(theta | y)"], ["Variance of $y/10$.", "Cramér-Rao bound."]),
        (["P(y = 1)", "P(y = 2)"], ["Value of $P(y = 1)$.", "Value of $P(y = 2)$."]),
    ],
)
def test_results_under_a_question_are_named_and_not_asked_again(queries, topics):
    text = solution_of(*queries)
    assert "Find" not in text
    assert re.findall(r"^\*([^*]+)\*$", text, re.M) == topics


def test_without_prose_each_derive_asks_its_own_question():
    assert solution_of("theta | y", "E[theta | y]", prose="").count("**Find") == 2


def test_a_solution_is_labelled_once_even_without_points():
    tex = typeset(handout(f"## A\nWhat is the mean?\n{MODEL}{MEAN}And now?\n{MEAN}")).text
    body = tex.partition(r"\begin{document}")[2]
    assert (body.count(r"\begin{workedsolution}"), body.count(r"\def\solutionlabel{}")) == (2, 1)
    assert "Solution." in tex
