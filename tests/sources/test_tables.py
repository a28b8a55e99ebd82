"""Tables with no header, with notes, with truth values, with gaps and with labels. `/` parts the rows."""

from fractions import Fraction

import openpyxl
import pytest

from symbayes.errors import InputError
from symbayes.sources.tables.columns import read_column


@pytest.fixture
def read(tmp_path):
    def run(rows, name="cars", **options):
        (tmp_path / "data.csv").write_text(rows.replace("/", "\n") + "\n", encoding="utf-8")
        return read_column(tmp_path / "data.csv", name, **options)

    return run


@pytest.mark.parametrize(
    ("rows", "position"),
    [
        ("3/1.5/4", 1),
        ("3/1,5/4", 1),
        ("cars/3,0/1,5/4,0", 1),
        ("\ufeff3,a/1.5,b/4,c", 1),
        ("Mon,3/Tue,1.5/Wed,4", 2),
        ("Mon,3,/Tue,1.5,/Wed,4,/,,", 2),
        ("0,5;3/0,7;1,5/1;4", 2),
        ("New York\t3/Rome\t1.5/Oslo\t4", 2),
        ("  3  7/1.5  8/  4  9", 1),
        ("day,cars/Mon,3/Tue,1.5/Wed,4", 2),
        ('"","cars"/"1",3/"2",1.5/"3",4', 2),
        ("Traffic counts,//Mon,3/Tue,1.5/Wed,4", 2),
        ("# counted in May, 2020/Mon,3/Tue,1.5/Wed,4", 2),
        ("```csv/Mon,3/Tue,1.5/Wed,4/```", 2),
        ("sep=;/Mon;3/Tue;1,5/Wed;4", 2),
        ("Mon,3/Tue,1.5/Wed,4//Source: the council, 2020", 2),
    ],
)
def test_a_column_by_its_position(read, rows, position):
    assert read(rows, position).values == (3, Fraction(3, 2), 4)


@pytest.mark.parametrize(
    ("rows", "position", "cause"),
    [
        ("1,5/2,5", 1, "one number, or two columns"),
        ("1 500/2 500", 1, "one number, or two columns"),
        ("NA/1/2", 1, "row 1 .* missing value"),
        ("1O/1/2", 1, "row 1 .* not a number"),
        ("Mon,/Tue,1/Wed,2", 2, "row 1 .* empty"),
        ("Traffic survey, 2020//Mon,1/Tue,2", 2, "row 1 may be a title"),
        ("Mon,1/Tue,2", 3, "has 2 columns"),
        ("Mon,1/Tue,2,5/Wed,4", 2, "row 2 has 3 cells"),
        ("Mon,3/Tue,1/Wed,4/Total,8", 2, "row 4 is labelled 'Total'"),
        ("Mon,3/Tue,1", "cars", "no header: give its position"),
    ],
)
def test_with_no_header_nothing_is_guessed(read, rows, position, cause):
    with pytest.raises(InputError, match=cause):
        read(rows, position)


def test_a_second_column_in_use_shows_that_a_comma_parts_cells(read):
    assert read("1,5/2,5", 1, least_width=2).values == (1, 2)
    assert read("1,5/2,7", 2).values == (5, 7)
    assert read("y,n/1,5/2,7", 1).values == (1, 2)


def test_a_workbook_by_position_with_truths_and_a_note(tmp_path):
    book = openpyxl.Workbook()
    for row in [[None, "a", True], [None, "b", False], [None, "a", True], [], ["Counted by hand"]]:
        book.active.append(row)
    book.create_sheet("empty")
    book.save(path := tmp_path / "data.xlsx")
    assert read_column(path, 3).values == (1, 0, 1)
    assert read_column(path, 2, takes_labels=True).values == (1, 2, 1)


@pytest.mark.parametrize("truths", ["TRUE/FALSE/TRUE", "True/false/ true", "WAHR/FALSCH/WAHR", "yes/No/YES"])
def test_truth_values_are_one_and_zero(read, truths):
    assert read(f"cars/{truths}").values == read(truths, 1).values == (1, 0, 1)


@pytest.mark.parametrize(("cell", "cause"), [("2", "neither TRUE nor FALSE"), ("NA", "a missing value")])
def test_a_stranger_among_truth_values(read, cell, cause):
    with pytest.raises(InputError, match=f"row 3 .*{cause}"):
        read(f"cars/TRUE/{cell}")


NOTES = [
    "Source: the council",
    "Source: the council, 2020",
    "* provisional figures,",
    "Counted by hand at the bridge,",
    "/Provisional figures,",
    ",/Notes,/Wed was a holiday,/Rain on Tue, and fog, all day/,/,",
    "/資料は市役所による,",
]


@pytest.mark.parametrize("note", NOTES)
@pytest.mark.parametrize("weeks", [1, 170, 171])
def test_a_note_under_the_table(read, note, weeks):
    rows = "day,cars/" + "Mon,3/Tue,1/Wed,4/" * weeks + note
    assert read(rows).values == (3, 1, 4) * weeks
    assert read(rows, "day", takes_labels=True).labels == ("Mon", "Tue", "Wed")


@pytest.mark.parametrize(
    ("foot", "cause"),
    [
        ("Thu,", "row 4 .* empty"),
        ("/Thu,", "row 5 .* empty"),
        ("New York,", "row 4 .* empty"),
        ("Thu,not counted on that day", "row 4 .* not a number"),
        ("Thu,/Source: the council", "row 4 .* empty"),
        ("Source: the council,/Thu,2", "row 4 .* empty"),
        ("/Counted by the council, 2020", "row 5 may be a note"),
        ("Total,4//Source: the council", "row 4 is labelled 'Total'"),
    ],
)
def test_what_may_be_data_is_no_note(read, foot, cause):
    with pytest.raises(InputError, match=cause):
        read(f"day,cars/Mon,3/Tue,1/{foot}")


def test_labels_that_look_like_notes_are_data(read):
    assert read("site,cars/Source: A,3/Source: B,1/Source: C,5").values == (3, 1, 5)
    assert read("day,cars/Mon,3/Tue,1/* Wed and Thu,5").values == (3, 1, 5)


@pytest.mark.parametrize(
    ("rows", "kept_rows"),
    [("day,cars/a,NA/b,3//c,/d,1/e, ./f,7", [3, 6, 8]), ("cars/NA/3//1/nan/7//", [3, 5, 7])],
)
def test_dropped_values_are_counted_and_rows_keep_their_numbers(read, rows, kept_rows):
    column = read(rows, drops=True)
    assert (column.values, len(column.dropped)) == ((3, 1, 7), 3)
    assert [column.row(k) for k in range(3)] == kept_rows


@pytest.mark.parametrize(("foot", "cause"), [("e,1O", "row 6 .* not a number"), ("Total,8", "row 6 is labelled")])
def test_only_missing_values_are_dropped(read, foot, cause):
    with pytest.raises(InputError, match=cause):
        read(f"day,cars/a,3/b,/c,1/d,4/{foot}", drops=True)


def test_labels_are_numbered_in_alphabetical_order(read):
    column = read("cars/site 10/None/site  2 /Évry/NA/site 10", takes_labels=True, drops=True)
    assert (column.labels, column.values) == (("Évry", "None", "site 2", "site 10"), (4, 2, 3, 1, 4))
    assert read("cars/26-35/18-25/36+", takes_labels=True).values == (2, 1, 3)
    assert read("cars/2/2/1", takes_labels=True).values == (2, 2, 1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("north/south/North", "row 4 .* spell them alike"),
        ("north/NA", "row 3 .* missing value"),
        ("1/2/l", "row 4 .* not a number"),
        ("north/south/Total", "row 4 is labelled 'Total'"),
    ],
)
def test_a_doubtful_label(read, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(f"cars/{rows}", takes_labels=True)
