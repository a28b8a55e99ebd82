import datetime
from fractions import Fraction

import openpyxl
import pytest

from symbayes.errors import InputError
from symbayes.sources.tables.cell_values import EXACT_ROWS
from symbayes.sources.tables.columns import read_column

VALUES = (3, Fraction(3, 2), Fraction(-1, 10))


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return tmp_path / "data.csv"

    return save


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            page = book.create_sheet(title)
            for row in rows:
                page.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "day,cars\na,3\nb,1.5\nc,-0.1\n",
        "\ufeffcars,day\r\n3,a\r\n1.5,b\r\n−0.1,c",
        "day;cars\ra;3\rb;1,5\rc;-0,1\r",
        "sep=;\nday;cars;\na;3;\nb;1.5;\nc;-1e-1;\n",
        "day\t Cars\u00a0\na, b\t3\nb\t 1,5 \nc\t-,1\n",
        "Cars\nCounted in 2020, by hand\n\nday,CARS\n\na,3\n,\nb,1.5\n\nc,-.1\n,\n\n",
        '"","day","cars"\n"1","a\nb",3\n"2","b",1.5\n"3","c",-0.1\n',
        '"day" "cars"\n"1" "a b" 3\n"2" "b" 1.5\n"3" "c" -0.1\n',
        '"cars","day"\n"1",3,7\n"2",1.5,8\n"3",-0.1,9\n',
        "cars\tday\nMon\t3\t7\nTue\t1.5\t8\nWed\t-0.1\t9\n",
        '"cars"\n"1" 3\n"2" 1.5\n"3" -0.1\n',
        "cars\n\n3\n1,5\n-0,1\n\n",
        'day, cars\na, "3"\nb, "1,5"\nc, "-0,1"\n',
    ],
)
def test_a_column_as_people_save_it(saved, text):
    assert read_column(saved(text), "cars").values == VALUES


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('cars,a\n"1,234",x\n2.5,x', [1234, Fraction(5, 2)]),
        ("cars;a\n1.234;x\n2,5;x", [1234, Fraction(5, 2)]),
        ("cars;a\n1,234;0,5", [Fraction(1234, 1000)]),
        ("cars\n1,234\n1,234,567", [1234, 1234567]),
        ("cars\n1\u202f234\n1.234", [1234, Fraction(1234, 1000)]),
        ("Cars,cars\n1,2", [2]),
    ],
)
def test_other_values_settle_a_separator(saved, text, values):
    assert read_column(saved(text), "cars").values == tuple(values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,cars\nx,1\n\ny,\nz,2", "row 4 .* is empty"),
        ("a,cars\nx,1\ny", "row 3 .* is empty"),
        ("a,cars\nx,1\n\ny,NA", "row 4 .*'NA', which is a missing value"),
        ("a,cars\nx,1_0", "row 2 .* not a number"),
        ("a,cars\nx,inf", "row 2 .* not a number"),
        ("a,cars\nx,1e99999999", "row 2 .* not a number"),
        ("a,cars\nx,1 2", "row 2 .* not a number"),
        ("cars\n1\n\n2", "row 3 .* may be a missing value"),
        ('a,cars\nx,12\ny,"1,234"', "row 3 .* ambiguous: 1234 or 1.234"),
        ("a;cars\nx;1.234", "row 2 .* ambiguous"),
        ("a\tcars\n2,5\t1.500", "row 2 .* ambiguous"),
        ("a;cars\nx;1.5\ny;2,5", "row 3 .* one decimal mark"),
        ("a,cars\nx,1,5\ny,2,5", "row 2 has 3 cells"),
        ("a,cars\nx,1\ny,2\nTotal,3", "row 4 is labelled 'Total'"),
        ('a,cars\n"x,1\ny,2', "quotation marks"),
        ("cars,cars\n1,2", "2 columns named"),
        ("a;carts\n1;2", "did you mean carts"),
        ("Survey\nday,bikes\n1,2", "the header has day, bikes"),
        ("red cars,blue\n1,2", "no column"),
        ("a,cars\n", "no values"),
        ("", "empty"),
    ],
)
def test_nothing_is_dropped_or_guessed(saved, text, cause):
    with pytest.raises(InputError, match=f"data.csv: .*{cause}"):
        read_column(saved(text), "cars")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_the_encodings_that_excel_saves(saved, encoding):
    path = saved('"Größe in €"\tville\r\n1\u00a0200\tOrléans\r\n–3\tBrest\r\n', encoding)
    assert read_column(path, "Größe in €").values == (1200, -3)
    assert read_column(path, "ville", takes_labels=True).labels == ("Brest", "Orléans")


def test_what_is_no_text_is_refused(saved):
    with pytest.raises(InputError, match="UTF-16 with no byte-order mark"):
        read_column(saved("cars\n1", "utf-16-le"), "cars")


def test_rows_are_those_of_the_file(saved):
    column = read_column(saved("Title\na,cars\n\nx,1\n\n\ny,2\nz,3\n"), "cars")
    assert [column.row(k) for k in range(3)] == [4, 7, 8]


def test_a_long_column_is_read_as_floats_and_checked_to_its_end(saved):
    text = "a,cars\n" + "x,0.1\n" * (EXACT_ROWS + 1)
    assert read_column(saved(text), "cars").values == (0.1,) * (EXACT_ROWS + 1)
    for last in ("nan", "1e", "1e999", "", "1_0"):
        with pytest.raises(InputError, match=f"row {EXACT_ROWS + 3} "):
            read_column(saved(f"{text}x,{last}\n"), "cars")


def test_a_workbook(workbook):
    rows = [["Survey"], [], [None, "day", "Cars "], [None, "a", 3], [], [None, "b", "1.5"], [None, "c", 0.2 - 0.3]]
    column = read_column(workbook(notes=[["nothing"]], data=rows), "cars")
    assert (column.values, column.row(2)) == (VALUES, 7)


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        ([["1.500", "2,5"], ["2.250", "0,75"]], [1500, 2250]),
        ([["1.500"], ["2,5"], [1.234]], [1500, Fraction(5, 2), Fraction(1234, 1000)]),
        ([["1,500", "0,25"], [2.5]], [Fraction(3, 2), Fraction(5, 2)]),
        ([["1.500", "2.5"], [-1.5e-7]], [Fraction(3, 2), Fraction(-15, 10**8)]),
        ([[1.234, "2,5"], [0.125]], [Fraction(1234, 1000), Fraction(1, 8)]),
    ],
)
def test_only_text_cells_show_the_mark_of_text_cells(workbook, rows, values):
    assert read_column(workbook(data=[["cars", "a"], *rows]), "cars").values == tuple(values)


@pytest.mark.parametrize("cell", ["1.500", "1,500"])
def test_a_text_cell_among_stored_numbers_is_ambiguous(workbook, cell):
    with pytest.raises(InputError, match="row 3 .* ambiguous: 1500 or 1.500.* holds text"):
        read_column(workbook(data=[["cars", "a"], [2.5, 0.5], [cell, 1.5]]), "cars")


def test_a_column_in_two_sheets_needs_the_sheet(workbook):
    path = workbook(May=[["cars"], [1]], June=[["cars"], [2]])
    assert read_column(path, "cars", "june").values == (2,)
    with pytest.raises(InputError, match='add sheet="May"'):
        read_column(path, "cars")


@pytest.mark.parametrize("value", [True, "#DIV/0!", datetime.date(2020, 1, 2), "=1+1"])
def test_a_cell_that_holds_no_number(workbook, value):
    with pytest.raises(InputError, match="row 3 "):
        read_column(workbook(data=[["a", "cars"], ["x", 1], ["y", value]]), "cars")


def test_a_damaged_workbook(tmp_path):
    (tmp_path / "data.xlsx").write_text("cars\n1")
    with pytest.raises(InputError, match="no xlsx workbook"):
        read_column(tmp_path / "data.xlsx", "cars")
