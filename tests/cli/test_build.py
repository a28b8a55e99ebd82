import csv
import re
import subprocess
import sys
from fractions import Fraction

import pytest

from symbayes.cli import main

SHEET = """\
---
title: Coins
---

## A coin {points=2}

Find the posterior mean.

```bayes
theta ~ Beta(1, 1)
y ~ Binomial(n, theta)
given n = 9, y = 2
derive E[theta | y]
```
"""
ANSWER = "0.2727"  # 3/11
VARYING = SHEET.replace("derive", "vary n in 4..6\nvary y in 3..5\nassume y < n\nderive")


@pytest.fixture
def build(tmp_path, monkeypatch, capsys):
    """Builds sheet.md, from the text if one is given. Gives the status, and all that was printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words, text=None):
        if text is not None:
            (tmp_path / "sheet.md").write_text(text, encoding="utf-8")
        status = main(["build", "sheet.md", *words])
        return status, "".join(capsys.readouterr())

    return run


def outputs(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_a_new_sheet_builds_without_tex_and_is_never_overwritten(symbayes, tmp_path):
    assert symbayes("new").returncode == 0
    result = symbayes("build", ".", PATH="")
    assert result.returncode == 0, result.stderr
    assert sorted(outputs(tmp_path / "output")) == ["sheet.html", "sheet.tex"]
    assert len([line for line in result.stdout.splitlines() if "TeX Live" in line]) == 1
    exam = symbayes("build", "sheet.md", "--style", "exam", "--variants", "2", "--to", "tex,moodle,qti")
    assert (exam.returncode, exam.stderr) == (0, "")
    (tmp_path / "sheet.md").write_text("mine")
    assert symbayes("new").returncode == 2
    assert (tmp_path / "sheet.md").read_text() == "mine"


def test_a_pdf_is_made_where_tex_is(build, tmp_path, program):
    program("pdflatex")
    assert build(text=SHEET)[0] == 0
    assert (tmp_path / "output/sheet.pdf").read_bytes().startswith(b"%PDF")


def test_a_failed_build_leaves_the_last_good_files(build, tmp_path):
    build("--to", "tex,html", text=SHEET)
    good = outputs(tmp_path / "output")
    for statement, wanted, report in [("check E[theta] = 1/3", 1, "sheet.md:13: refuted"), ("derive (", 2, "md:13:8")]:
        status, said = build("--to", "tex,html", text=SHEET.replace("derive E[theta | y]", statement))
        assert (status, report in said) == (wanted, True)
        assert outputs(tmp_path / "output") == good


def test_only_a_change_brings_a_rebuild(build, tmp_path):
    data, page = tmp_path / "counts.csv", tmp_path / "output/sheet.md"
    data.write_text("cars\n1\n2\n")
    text = "# Cars\n\n```bayes\ntheta ~ Gamma(1, rate=1)\nx[i] ~ Poisson(theta) for i in 1..n\n"
    text += 'given x = column("counts.csv", "cars")\nderive E[theta | x]\n```\n'
    assert "wrote" in build("--to", "md", text=text)[1] and "1.333" in page.read_text()
    assert "unchanged" in build("--to", "md", text=text)[1]
    data.write_text("cars\n1\n3\n")
    assert "wrote" in build("--to", "md")[1] and "1.667" in page.read_text()
    assert "wrote" in build("--to", "md", "--digits", "6")[1] and "1.66667" in page.read_text()
    page.unlink()
    assert "wrote" in build("--to", "md", "--digits", "6")[1]


def test_an_exam_leaves_no_solution_under_the_sheet_s_name(build, tmp_path):
    build("--to", "tex,html", text=SHEET)
    assert build("--style", "exam", "--to", "tex")[0] == 0
    files = outputs(tmp_path / "output")
    assert {name: ANSWER.encode() in data for name, data in files.items()} == {
        "sheet.tex": False,
        "sheet-solutions.tex": True,
    }


def test_a_checked_tex_file_builds_to_a_report(symbayes, tmp_path):
    chapter = "% bayes: theta ~ Beta(a, b)\n% bayes: check\n\\[ E[\\theta] = \\frac{b}{a + b} \\]\n"
    (tmp_path / "chapter.tex").write_text(chapter)
    for _ in range(2):
        assert symbayes("build", "chapter.tex", "--to", "tex").returncode == 1
    assert "refuted" in (tmp_path / "output/chapter.tex").read_text().lower()
    assert "is a source" in symbayes("build", "chapter.tex", "--to", "tex", "-o", ".").stderr
    assert (tmp_path / "chapter.tex").read_text() == chapter


def read_key(folder):
    with open(folder / "sheet-key.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_variants_are_reproducible_distinct_and_rightly_keyed(build, tmp_path):
    for folder, count, seed in [("a", "8", "5"), ("again", "8", "5"), ("fewer", "3", "5"), ("other", "8", "6")]:
        status, said = build("--variants", count, "--seed", seed, "--to", "tex,moodle", "-o", folder, text=VARYING)
        assert status == 0, said
    key = read_key(tmp_path / "a")
    draws = [tuple(int(re.search(rf"{name} = (\d+)", row["drawn"])[1]) for name in "ny") for row in key]
    assert sorted(draws[:6]) == [(n, y) for n in range(4, 7) for y in range(3, 6) if y < n]
    for row, (n, y) in zip(key, draws, strict=True):
        mean = Fraction(1 + y, 2 + n)
        assert float(row["value"]) == pytest.approx(float(mean))
        assert f"{float(mean):.4g}" in (tmp_path / f"a/sheet-{int(row['variant']):03}.tex").read_text()
    assert outputs(tmp_path / "a") == outputs(tmp_path / "again")
    assert read_key(tmp_path / "fewer") == key[:3]
    assert read_key(tmp_path / "other") != key


def test_a_variant_with_a_failed_check_is_named_and_nothing_is_written(build, tmp_path):
    status, said = build("--variants", "6", "--to", "tex", text=VARYING.replace("derive", "check 0.6 <"))
    assert status == 1 and re.search(r"variant \d, with n = 6, y = 3|variant \d, with n = 5, y = 3", said)
    assert not (tmp_path / "output").exists()


def test_watch_builds_again_after_each_save(tmp_path):
    sheet = tmp_path / "sheet.md"
    sheet.write_text(SHEET.replace("E[theta | y]", "("))
    command = [sys.executable, "-m", "symbayes", "build", "sheet.md", "--watch", "--to", "md"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watcher:
        try:
            next(line for line in watcher.stdout if b"watching" in line)
            for y, mean in [(2, ANSWER), (3, "0.3636")]:
                sheet.write_text(SHEET.replace("y = 2", f"y = {y}"))
                assert any(b"wrote" in line for line in iter(watcher.stdout.readline, b"sheet.md: not built\n"))
                assert mean in (tmp_path / "output/sheet.md").read_text()
        finally:
            watcher.kill()
