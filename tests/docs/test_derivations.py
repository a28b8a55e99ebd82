"""The shipped handouts do what the manual says of them."""

import json
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

DERIVATIONS = Path(__file__).parents[2] / "derivations"


def test_the_homework_is_an_exam_and_a_quiz_with_eight_exercises(symbayes, tmp_path):
    result = symbayes(
        "build", DERIVATIONS / "homework.md", "--style", "exam", "--to", "tex,moodle,qti", "--variants", 2
    )
    assert result.returncode == 0, result.stderr
    assert "warning" not in result.stdout + result.stderr
    output = tmp_path / "output"
    papers = [(output / f"homework-00{number}.tex").read_text(encoding="utf-8") for number in (1, 2)]
    assert not any(r"\boxed" in paper for paper in papers)
    assert re.findall(r"n = \d+", papers[0]) != re.findall(r"n = \d+", papers[1])
    kinds = [question.get("type") for question in ElementTree.parse(output / "homework-moodle.xml").getroot()]
    assert len(kinds) - kinds.count("category") == 8 * 2
    assert "imsmanifest.xml" in zipfile.ZipFile(output / "homework-qti.zip").namelist()


def test_each_posterior_of_the_reference_sheet_stays_in_its_priors_family(symbayes):
    sheet = DERIVATIONS / "conjugate-families.md"
    priors = re.findall(r"^```bayes\n\w+ ~ (\w+)", sheet.read_text(encoding="utf-8"), re.M)
    rows = [json.loads(line) for line in symbayes("derive", "--json", sheet).stdout.splitlines()]
    assert len(priors) >= 40
    assert [row["family"] for row in rows[::2]] == [prior.replace("flat", "Normal") for prior in priors]
    assert not any(row["unchecked"] for row in rows)
