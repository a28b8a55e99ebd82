import base64
import csv
import io
import re
import zipfile
from decimal import Decimal
from html import unescape
from xml.etree import ElementTree

import pytest
import qti2latex
from moodle_xml_parser.parser import parse_string
from scipy import stats

from symbayes.publish.quizzes import quiz
from symbayes.publish.quizzes.answer_key import key_csv
from symbayes.publish.quizzes.moodle import moodle_xml
from symbayes.publish.quizzes.qti import qti_package
from symbayes.publish.running.source import run_source

TITLE = "R&D <b> ]]> 50% a/b Проба 試験"
SHEET = """\
## Sensors {points=4}

Mind the text {1:SHORTANSWER:=x} and \\]\\]> and a < b & c.

```bayes
theta ~ Beta(1, 1)
y ~ Binomial(n, theta)
given n = %d, y = 2
derive theta | y
```

### Mean {points=1}

Find the mean.

```bayes
derive E[theta | y]
```

### Interval {points=3}

Find the interval.

```bayes
derive equal_tail(theta | y, level=0.95)
plot theta | y
```

## Algebra

```bayes
theta ~ Beta(a, b)
derive E[theta]
```

## Negative

Find the mean.

```bayes
mu ~ Normal(-1234.56, var=1)
derive E[mu]
```
"""
SIZES = (100, 50)
QTI = {"": "http://www.imsglobal.org/xsd/ims_qtiasiv1p2"}


def right_answers(n):
    posterior = stats.beta(3, n - 1)
    return [posterior.mean(), *posterior.interval(0.95)]


def assert_marks_rightly(low, high, right):
    """Four significant digits are accepted, and so are more; one too many or too few in the last is not."""
    rounded = float(f"{right:.4g}")
    unit = 10.0 ** (Decimal(right).adjusted() - 3)
    assert low <= rounded <= high and low <= right <= high
    assert not low <= rounded + unit <= high and not low <= rounded - unit <= high


@pytest.fixture(scope="module")
def documents():
    return [run_source("sheet.md", text=SHEET % n) for n in SIZES]


@pytest.fixture(scope="module")
def groups(documents):
    assert [document.status for document in documents] == [0, 0]
    return quiz.grouped(map(quiz.questions, documents))


def test_an_exercise_without_numbers_is_named(documents):
    ((line, warning),) = quiz.omissions(documents[0])
    assert SHEET.splitlines()[line - 1] == "## Algebra" and "Algebra" in warning


def test_moodle_groups_variants_and_gives_feedback(groups):
    root = ElementTree.fromstring(moodle_xml(TITLE, groups))
    assert [each.get("type") for each in root] == ["category", "cloze", "cloze", "category", "numerical"]
    assert root[0].findtext("category/text") == f"$course$/top/{TITLE.replace('/', '//')}/1. Sensors"
    question, feedback = root[1].findtext("questiontext/text"), root[1].find("generalfeedback")
    assert "{1:SHORTANSWER:=x} and ]]> and a < b & c" in unescape(question) and "{1:SHORTANSWER" not in question
    assert "4 significant digits" in question and "Lower end" in question and "Upper end" in question
    assert "0.02941" not in re.sub(r"\{\d+:NUMERICAL:.*?\}", "", question)
    assert "0.02941" in feedback.findtext("text") and "Beta" in feedback.findtext("text")
    (picture,) = feedback.findall("file")
    assert f'src="@@PLUGINFILE@@/{picture.get("name")}"' in feedback.findtext("text")
    assert b"<svg" in base64.b64decode(picture.text)
    value, tolerance = (float(root[4].findtext(f"answer/{tag}")) for tag in ("text", "tolerance"))
    assert_marks_rightly(value - tolerance, value + tolerance, -1234.56)


def test_moodle_keeps_the_exercises_in_proportion():
    def exercise(points, answers):
        return f"## E {{points={points}}}\n```bayes\nx ~ Poisson(2)\n" + "derive E[x]\n" * answers + "```\n"

    spare = "## E\n### A {points=2}\n```bayes\nderive 1 + 1\n```\n### B\n```bayes\nderive 2 + 2\n```\n"
    document = run_source("a.md", text=exercise(4, 3) + exercise(4, 1) + exercise(1, 2) + exercise(0.5, 1) + spare)
    marks = []
    for question in ElementTree.fromstring(moodle_xml("T", quiz.grouped([quiz.questions(document)])))[1::2]:
        # Moodle ignores the stated grade of a question with gaps.
        weights = re.findall(r"\{(\d+):NUMERICAL", question.findtext("questiontext/text"))
        marks.append(sum(map(int, weights)) if weights else float(question.findtext("defaultgrade")))
    assert marks == [24, 24, 6, 3, 12]
    assert ["no points are left" in warning for _, warning in quiz.omissions(document)] == [True]


def test_another_reader_finds_the_moodle_gaps(groups):
    for n, question in zip(SIZES, parse_string(moodle_xml(TITLE, groups))["cloze"], strict=True):
        # That reader takes every pair of braces for a gap.
        gaps = [gap for gap in question.gaps if "NUMERICAL" in gap.raw_content]
        assert [gap.sub_grade for gap in gaps] == [2, 3, 3]
        for gap, right in zip(gaps, right_answers(n), strict=True):
            value, tolerance = map(float, gap.options[0].answer.split(":"))
            assert_marks_rightly(value - tolerance, value + tolerance, right)


@pytest.fixture(scope="module")
def package(groups):
    archive = zipfile.ZipFile(io.BytesIO(qti_package(TITLE, groups)))
    manifest = ElementTree.fromstring(archive.read("imsmanifest.xml"))
    path = manifest.find(".//{*}resource[@type='imsqti_xmlv1p2']/{*}file").get("href")
    return archive, manifest, ElementTree.fromstring(archive.read(path))


def test_the_qti_manifest_lists_every_file(package):
    archive, manifest, assessment = package
    listed = {file.get("href") for file in manifest.iterfind(".//{*}file")}
    assert listed == set(archive.namelist()) - {"imsmanifest.xml"}
    needed = manifest.find(".//{*}dependency").get("identifierref")
    metadata = ElementTree.fromstring(archive.read(manifest.find(f".//*[@identifier='{needed}']").get("href")))
    assert (metadata.findtext("{*}title"), metadata.findtext("{*}points_possible")) == (TITLE, "5")
    linked = set(re.findall(r'%24IMS-CC-FILEBASE%24/([^"]+)', "".join(assessment.itertext())))
    assert linked and linked <= listed


def test_another_reader_finds_the_qti_groups(package):
    *sections, single = package[2].find("assessment/section", QTI)
    count, points, items = qti2latex.get_group(sections[0])  # it reads whole points only
    assert (count, points, len(items)) == (1, 1, 2)
    assert qti2latex.get_qti_metadata(single)["question_type"] == "numerical_question"
    assert "Find the mean." in qti2latex.get_item_stem(items[0])
    assert [section.findtext(".//points_per_item", namespaces=QTI) for section in sections] == ["1", "1.5", "1.5"]


def test_qti_marks_rightly_and_keeps_canvas_from_rounding(package):
    sections = package[2].findall("assessment/section/section", QTI)
    for section, rights in zip(sections, zip(*map(right_answers, SIZES), strict=True), strict=True):
        for item, right in zip(section.findall("item", QTI), rights, strict=True):
            _, margin, *precision = item.findall(".//respcondition", QTI)
            low, high = (float(margin.findtext(f".//{tag}", namespaces=QTI)) for tag in ("vargte", "varlte"))
            assert_marks_rightly(low, high, right)
            assert f"{right:.4g}" in item.findtext("itemfeedback//mattext", namespaces=QTI)
            assert f"{right:.4g}" not in item.findtext("presentation//mattext", namespaces=QTI)
            assert len(precision) == (right < 0.1)
            for condition in precision:
                bounds = [condition.findtext(f".//{tag}", namespaces=QTI) for tag in ("vargt", "varequal", "varlte")]
                assert all(bound.endswith("5") for bound in bounds[::2]) and bounds[1] == f"{right:#.4g}"


@pytest.mark.parametrize("right", [0.25, 0.099996, 1e-300, 123456789.0, -0.00012345, 37.0])
def test_tolerances_at_any_size(right):
    answer = quiz.Answer("", Decimal(repr(right)), 4, 1)
    low, high = answer.value - answer.tolerance, answer.value + answer.tolerance
    assert low <= Decimal(f"{right:.4g}") <= high
    assert not low <= Decimal(right) * Decimal("1.0006") <= high


def test_a_cell_of_the_key_is_never_a_formula():
    cells = ["=1+1", "+1+1", "-1+A1", "@SUM(A1)", "\t=1", "\r\n=1", "a;=1+1", "-0.25", "-1e-05", 'θ, "quoted"']
    _, row = csv.reader(io.StringIO(key_csv([cells])))
    assert row == ["'=1+1", "'+1+1", "'-1+A1", "'@SUM(A1)", "'=1", "'=1", "a;'=1+1", *cells[-3:]]
