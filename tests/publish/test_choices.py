"""Single-choice parts. Expected values are SciPy's, and quizzes are read by the rules of their own systems."""

import io
import re
import zipfile
from collections import Counter
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import pytest
from scipy import stats

from symbayes import Problem
from symbayes.outcome import Place
from symbayes.problem.session import Session
from symbayes.publish import PAGE_FORMATS
from symbayes.publish.formats.pages import typeset
from symbayes.publish.quizzes import quiz
from symbayes.publish.quizzes.answer_key import key_rows
from symbayes.publish.quizzes.moodle import moodle_xml
from symbayes.publish.quizzes.qti import qti_package
from symbayes.publish.running.exam import questions_only
from symbayes.publish.running.source import run_source
from symbayes.render.terminal import prose_text

MANUAL = (Path(__file__).parents[2] / "docs" / "handouts.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"### Choice questions\n.*?````markdown\n(.*?)````", MANUAL, re.S)[1]
BINOMIAL = "theta ~ Beta(a, b)\ny ~ Binomial(n, theta)\nz ~ Bernoulli(theta)\n"
SEEDS = BINOMIAL + "given a = 2, b = 3, n = 20, y = 7"
CALLS = "lambda ~ Gamma(shape=a, rate=b)\nx[i] ~ Poisson(lambda) for i in 1..n\nz ~ Poisson(lambda)\n"
SCREENING = "d ~ Bernoulli(0.01)\ny ~ Bernoulli(0.95 if d = 1 else 0.05)"
QTI = {"": "http://www.imsglobal.org/xsd/ims_qtiasiv1p2"}


def options(model, query, count=4, seed=0):
    session = Session(seed=seed)
    for line in model.splitlines():
        session.run(line, 1)
    session.enter(Place(choices=count))
    outcome = session.run(f"derive {query}", 2)[-1]
    assert outcome.error is None
    return [(option.shown.text, prose_text(option.slip)) for option in outcome.options]


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+\.?\d*", text)]


def right_of(offered):
    (right,) = (text for text, slip in offered if not slip)
    assert len({text for text, _ in offered}) == len(offered)
    return right


@pytest.fixture(scope="module")
def example():
    document = run_source("calls.md", text=EXAMPLE)
    assert document.status == 0
    return document


@pytest.mark.parametrize(
    ("model", "query", "expected"),
    [
        (SEEDS, "E[theta | y]", [stats.beta(9, 16).mean()]),
        (SEEDS, "equal_tail(theta | y, level=0.9)", stats.beta(9, 16).interval(0.9)),
        (SEEDS, "theta | y", [9, 16]),
        (CALLS + "given a = 3, b = 2, x = [3, 1, 4]", "P(z <= 1 | x)", [stats.nbinom(11, 5 / 6).cdf(1)]),
        (CALLS + "given a = 3, b = 2, x = [3, 1, 4]", "median(z | x)", [stats.nbinom(11, 5 / 6).median()]),
        (SCREENING, "P(d = 1 | y = 1)", [0.0095 / 0.059]),
    ],
)
def test_one_option_is_right_and_the_others_are_not(model, query, expected):
    offered = options(model, query)
    assert len(offered) == 4
    for text, slip in offered:
        assert (numbers(text) == pytest.approx(list(expected), rel=6e-4)) == (not slip)
    right_of(offered)


@pytest.mark.parametrize(
    ("model", "query", "relation"),
    [(BINOMIAL, "E[theta | y]", "="), (BINOMIAL, "theta | y", "~"), (BINOMIAL, "y", "~")],
)
def test_a_wrong_formula_as_it_is_printed_is_refuted(model, query, relation):
    for text, slip in options(model, query, count=6):
        assert Problem(model).check(f"{query} {relation} {text}").verdict == ("refuted" if slip else "proved")


def test_feedback_names_the_slip_that_gives_its_option():
    model = CALLS + "given a = 3, b = 2, x = [3, 1, 4]"
    slips = {
        "In the distribution of λ, the rate is read as the scale.": stats.gamma(11, scale=1 / 3.5).mean(),
        "The data are left out: this comes from the prior.": stats.gamma(3, scale=1 / 2).mean(),
        "This is the mode, not the mean.": 10 / 5,
        "This is the maximum likelihood estimate, not the mean.": 8 / 3,
    }
    seen = {slip: float(text) for seed in range(5) for text, slip in options(model, "E[lambda | x]", 6, seed)}
    named = slips.keys() & seen
    assert len(named) >= 3
    assert [seen[slip] for slip in named] == pytest.approx([slips[slip] for slip in named], rel=5e-4)


def test_an_exact_answer_has_as_many_digits_as_the_rest():
    offered = options(SEEDS, "E[theta | y]", count=6)
    assert right_of(offered) == "0.3600"
    assert {len(text.lstrip("0.")) for text, _ in offered} == {4}


def test_a_tied_value_is_never_a_wrong_option():
    for seed in range(3):
        offered = options("y ~ Binomial(9, 0.5)", "mode(y)", 5, seed)  # 4 and 5 are equally likely
        assert [text for text, _ in offered if text in ("4", "5")] == [right_of(offered)]


@pytest.mark.long
@pytest.mark.parametrize("query", ["E[theta | y]", "theta | y"])
def test_neither_place_nor_look_gives_the_answer_away(query):
    wins, papers = Counter(), 60
    for seed in range(papers):
        offered = options(BINOMIAL + "vary a in 2..5, b in 2..4, n in 20..40, y in 9..16", query, seed=seed)
        texts, right = [text for text, _ in offered], right_of(offered)
        wins["place", texts.index(right)] += 1
        wins["rank", sorted(texts, key=numbers).index(right)] += 1
        shared = {text: sum(len({*numbers(text)} & {*numbers(other)}) for other in texts) for text in texts}
        likest = [text for text in texts if shared[text] == max(shared.values())]
        wins["most like the rest"] += (right in likest) / len(likest)
    assert max(wins.values()) < stats.binom(papers, 1 / 4).ppf(0.9999)


def test_the_example_in_the_manual(example):
    formula, law, number = (part.results[-1].options for part in example.exercises[0].parts)
    right = [next(it.shown.text for it in offered if not it.slip) for offered in (formula, law, number)]
    assert right == ["(a + 14)/(b + 5)", "Gamma(shape 17, rate 7)", f"{stats.gamma(17, scale=1 / 7).sf(3):.4f}"]
    letters = ["ABCD"[[it.slip for it in offered].index(())] for offered in (formula, law, number)]
    assert re.findall(r"The answer is (.)\.", typeset(example, "exam", "md").text) == letters
    assert [row[-1] for row in key_rows(example) if row[-3] == "choice"] == letters


@pytest.mark.parametrize("format", PAGE_FORMATS)
def test_the_paper_has_the_options_and_nothing_that_tells_them_apart(example, format):
    paper = typeset(example, "exam", format, with_solutions=False).text
    assert paper.count("Choose one.") == 3
    assert not re.search("answer is|in place of|is right|left out", paper)
    assert not re.search(r"slip=\('", repr(questions_only(example)))


def test_an_edit_to_the_prose_keeps_the_options(example):
    edited = run_source("calls.md", text="\n\n" + EXAMPLE.replace("Calls come", "Calls\narrive"))
    assert [it.options for it in edited.outcomes] == [it.options for it in example.outcomes]


def gap_options(text):
    """As Moodle reads a gap: its weight, and of each option whether it is right, its text and its feedback."""
    option = r"(=)?(.+?(?<!\\)(?<!&)(?<!&amp;)(?=[~#}]|$))(?:#(.*?(?<!\\)(?=[~}]|$)))?"
    for gap in re.finditer(rf"\{{(\d+):MULTICHOICE_VS:((?:{option})(?:~{option})*)\}}", text, re.S):
        found = re.findall(f"~?{option}", gap[2], re.S)
        yield int(gap[1]), [(bool(mark), *(unescape(it).replace(r"\}", "}") for it in rest)) for mark, *rest in found]


def test_moodle_reads_each_gap_back(example):
    (question,) = questions = list(quiz.questions(example))
    cloze = ElementTree.fromstring(moodle_xml("Quiz", [questions])).find("question[@type='cloze']")
    read = list(gap_options(cloze.findtext("questiontext/text")))
    assert [weight for weight, _ in read] == [1, 1, 2]
    for (_, found), answer in zip(read, question.answers, strict=True):
        assert found == [(not feedback, text, feedback) for text, feedback in answer.options]
    assert "The answer is" not in cloze.findtext("generalfeedback/text")  # Moodle shuffles the letters


def test_a_lone_choice_is_a_moodle_question_of_its_own_kind():
    document = run_source(
        "a.md", text=f"## Mean {{choices=3}}\n```bayes\n{SEEDS}\nderive theta | y\nderive E[theta | y]\n```"
    )
    question = ElementTree.fromstring(moodle_xml("Quiz", [list(quiz.questions(document))]))[1]
    assert (question.get("type"), question.findtext("single")) == ("multichoice", "true")
    answers = {
        it.findtext("text"): (it.get("fraction"), bool(it.findtext("feedback/text"))) for it in question.iter("answer")
    }
    assert answers.pop(r"\(0.3600\)") == ("100", False)
    assert list(answers.values()) == [("0", True)] * 2


def test_canvas_scores_the_right_option_and_explains_the_others(example):
    archive = zipfile.ZipFile(io.BytesIO(qti_package("Quiz", [list(quiz.questions(example))])))
    root = ElementTree.fromstring(archive.read(archive.namelist()[1]))
    item = root.findall(".//item", QTI)[-1]
    assert item.findtext(".//fieldentry", namespaces=QTI) == "multiple_choice_question"
    labels = {
        it.get("ident"): it.findtext(".//mattext", namespaces=QTI) for it in item.findall(".//response_label", QTI)
    }
    scored = item.find("resprocessing/respcondition[setvar]", QTI).findtext(".//varequal", namespaces=QTI)
    assert labels.pop(scored) == rf"\({stats.gamma(17, scale=1 / 7).sf(3):.4f}\)"
    explained = {it.get("ident") for it in item.findall("itemfeedback", QTI)}
    assert explained == {f"{name}_fb" for name in ("general", *labels)} and len(labels) == 3


@pytest.mark.parametrize(
    ("heading", "last", "line", "cause"),
    [
        ("{choices=1}", "derive E[theta | y]", 1, "choices must be a whole number from 2 to 6, not 1"),
        ("{choics=4}", "derive E[theta | y]", 1, "did you mean choices?"),
        ("{choices=4}", "check E[theta] < 1", 1, "there is none under this heading"),
        ("{choices=4}", "derive E[theta^k | y] for k in [1, 2]", 7, "not for a table"),
        ("{choices=4}", "derive test(theta < 0.5 | y, false_accept=9, false_reject=1)", 7, "choices are for a number"),
        ("{choices=6}", "derive 1 - 1", 7, "too few wrong answers"),
    ],
)
def test_what_cannot_be_a_choice_is_refused_with_its_line(heading, last, line, cause):
    document = run_source("a.md", text=f"## Seeds {heading}\n```bayes\n{SEEDS}\n{last}\n```")
    (fault,) = (outcome for outcome in document.outcomes if outcome.error)
    assert fault.line == line and cause in fault.error
