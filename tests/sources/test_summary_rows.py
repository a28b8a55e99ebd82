"""Rows are written here with `/` between them, under the header `day,cars`."""

import random

import pytest

from symbayes.errors import InputError
from symbayes.problem.session import Session
from symbayes.sources.tables.columns import read_column

WEEK = "Mon,3/Tue,1/Wed,4"


@pytest.fixture
def saved(tmp_path):
    def save(rows, header="day,cars"):
        header = header if "," in rows else "cars"
        (tmp_path / "data.csv").write_text(f"{header}\n" + rows.replace("/", "\n") + "\n", encoding="utf-8")
        return tmp_path / "data.csv"

    return save


@pytest.mark.parametrize(
    "label",
    ["", "Summe", "TOTAL:", "Yhteensä", "Итого", "合計", "週の合計", "Σ", "합계", "Whole week", "Iyonke", "Xy:"],
)
def test_a_total_under_any_label(saved, label):
    with pytest.raises(InputError, match=r"row 5 .*the sum .*rows=2\.\.4 .*rows=2\.\.5"):
        read_column(saved(f"{WEEK}/{label},8"), "cars")


@pytest.mark.parametrize(
    ("rows", "row", "data"),
    [
        (f"{WEEK}/Total,8/Mean,2.67/SD,1.53", 5, "2..4"),
        (f"{WEEK}/Mittelwert,2.7", 5, "2..4"),
        (f"{WEEK}/,2.667", 5, "2..4"),
        (f"{WEEK}/SD,1.528", 5, "2..4"),
        (f"{WEEK}/n,3/Min,1/Max,4/Median,3", 5, "2..4"),
        (f"{WEEK}/Max,4", 5, "2..4"),
        ("Ann,3/Bo,1/Clare,2/Min,1/Max,3", 5, "2..4"),
        (f"{WEEK}/Total,9", 5, "2..4"),
        (f"{WEEK}/Summe,9", 5, "2..4"),
        (f"{WEEK}/Total,9/Mean,3/SD,1.2", 5, "2..4"),
        (f"{WEEK}/Subtotal,8/Thu,2/Fri,5", 5, "[2..4, 6..7]"),
        (f"{WEEK}/,8/Thu,2/Fri,5/,7/,15", 5, "[2..4, 6..7]"),
        (f"{WEEK}/Week 1 total,8/Mon,2/Tue,5/Week 2 total,7/Grand total,15", 5, "[2..4, 6..7]"),
        (f"{WEEK}/Iyonke,8/Mon,2/Tue,5/Iyonke,7", 5, "[2..4, 6..7]"),
        (f"{WEEK}/Iyonke,8/Thu,2/Fri,5", 5, "[2..4, 6..7]"),
        ("Mon,3/Tue,1/,/Wed,2/Thu,5/Subtotal,7/Fri,1", 7, "[2..6, 8..8]"),
        (f"Total,8/{WEEK}", 2, "3..5"),
        (f",8/{WEEK}", 2, "3..5"),
        ("2020,3/2021,1/Iyonke,4", 4, "2..3"),
        ("Ann,3/Robert,1/Clare,4/,/Iyonke,8", 6, "2..4"),
        ("Ann,3/Robert,1/Clare,5/Iyonke,9/Ndima,3", 5, "2..4"),
        ("Ann,31.2/Robert,17.5/Clare,40.1/Iyonke,88.8", 5, "2..4"),
        ("10,3/20,1/40,4/70,8", 5, "2..4"),
        ("3/1/4/1/5/14", 7, "2..6"),
        ("3/1/4/2.6667", 5, "2..4"),
    ],
)
def test_summaries_are_refused_with_the_rows_that_are_data(saved, rows, row, data):
    with pytest.raises(InputError) as caught:
        read_column(saved(rows), "cars")
    assert f": row {row} " in str(caught.value) and f"rows={data} to read" in str(caught.value)


@pytest.mark.parametrize(
    "rows",
    [
        WEEK,
        f"{WEEK}/Thu,8",
        f"{WEEK}/Thursday,8",
        f"{WEEK}/,5",
        f"{WEEK}/Thu,8/Fri,16",
        "Mon,31.2/Tue,17.5/Wed,40.1/Thu,88.8",
        "Mon,1/Tue,2/Wed,3/Mon,2/Tue,2/Wed,4",
        "1,3/2,1/3,4/4,8",
        "Ann,3/Robert,1/Clare,4/Di,8",
        "Ann,3/Bob,1/Sue,4/Clare,8/Joanna,2",
        "Ann,3/Max,5/Min,1/Bo,2",
        "Ann,3/Bo,1/Max,7",
        "Ann,3/Bo,1/Clare,2/Max,3",
        "1/0/2/1/3/3/0/3/1/0/1/0",
        "BP,3/Total,5/Shell,4",
        "Poor,3/Good,5/Average,4/Good,2/Poor,2/Average,7/Good,1/Poor,3/Average,5/Good,1/Average,3",
        "N1,3/N2,1/N3,4/N4,3",
        "Lun,3/Mar,1/Mer,4/Gio,8",
        "mean,3/mean,1/mean,2",
        "a,3/,1/,4/b,2/,10",
        "a,0/b,0/c,0/,0",
        "S,2/E,5/N,2",
        "1/2/3",
        "1/2/3/6",
        "2/2/2/2",
        "1/2/4/8/15",
    ],
)
def test_honest_rows_are_read(saved, rows):
    assert len(read_column(saved(rows), "cars").values) == rows.count("/") + 1


@pytest.mark.parametrize("label", ["Summe", "", "Iyonke"])
@pytest.mark.parametrize("after", [0, 3000])
def test_a_summary_far_down_a_long_column(saved, label, after):
    counts = random.Random(1).choices(range(9), k=9000)
    rows = [f"{k},{count}" for k, count in enumerate(counts)]
    with pytest.raises(InputError, match="row 9002 "):
        read_column(saved("/".join([*rows, f"{label},{sum(counts)}", *rows[:after]])), "cars")


def answer(folder, arguments):
    session = Session(folder)
    lines = ["x[i] ~ Poisson(3) for i in 1..n", f'given x = column("data.csv", "cars", {arguments})', "derive sum(x)"]
    outcomes = [outcome for number, line in enumerate(lines, 1) for outcome in session.run(line, number)]
    return next((outcome.error for outcome in outcomes if outcome.error), outcomes[-1].value)


@pytest.mark.parametrize(
    ("arguments", "total"), [("rows=2..4", 8), ("rows=2..5", 16), ("rows=[2..3, 7]", 6), ("rows=[7, 4..4]", 6)]
)
def test_rows_settle_what_is_data(saved, arguments, total):
    assert answer(saved(f"{WEEK}/Total,8/Thu,NA/Fri,2/Counted by hand").parent, arguments) == total


def test_the_question_says_which_rows(saved):
    session = Session(saved(WEEK).parent)
    session.run("x[i] ~ Poisson(3) for i in 1..n", 1)
    (outcome,) = session.run('given x = column("data.csv", "cars", rows=[2, 3..4])', 2)
    assert "(rows 2, 3 to 4)" in "".join(map(str, outcome.question))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("rows=1..3", "below the header in row 1"),
        ("rows=2..9", "the last row is 5"),
        ("rows=[2..3, 3]", "row 3 twice"),
        ("rows=[2, 5]", "row 5 of column 'cars' has 'NA'"),
        ("rows=4..2", "write rows=2..40"),
        ("rows=2-4", "write rows=2..40"),
        ('rows="2:4"', "write rows=2..40"),
        ("rows=[]", "write rows=2..40"),
    ],
)
def test_faulty_rows(saved, arguments, cause):
    assert cause in answer(saved(f"{WEEK}/Thu,NA").parent, arguments)
