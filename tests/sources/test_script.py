import pytest

from symbayes.sources.script import statements


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a ~ b\n\n# note (\n\u00a0\t\nderive a", [("a ~ b", 1), ("derive a", 5)]),
        ("\ufeffa ~ b\r\nderive a\rderive b", [("a ~ b", 1), ("derive a", 2), ("derive b", 3)]),
        ("given x = [1, # one )\n\n 2]\nderive x", [("given x = [1, # one )\n\n 2]", 1), ("derive x", 4)]),
        ('let s = "("\np(x) = 1', [('let s = "("', 1), ("p(x) = 1", 2)]),
        ("check $[0, 1($\np(x) = 1", [("check $[0, 1($", 1), ("p(x) = 1", 2)]),
        ("check $a =\nb$\np(x) = 1", [("check $a =\nb$", 1), ("p(x) = 1", 3)]),
        ("check $a\ncheck $b$", [("check $a", 1), ("check $b$", 2)]),
        ("a ~ Beta(1, 2\np(x) = 1\nderive a)", [("a ~ Beta(1, 2", 1), ("p(x) = 1", 2), ("derive a)", 3)]),
        ("given x = [1,\n2,\n3\nb ~ flat", [("given x = [1,\n2,\n3", 1), ("b ~ flat", 4)]),
        ("a ~ f(1,\n2) + g(3,\n4)\np(x) = 1", [("a ~ f(1,\n2) + g(3,\n4)", 1), ("p(x) = 1", 4)]),
    ],
)
def test_statements_keep_their_lines(text, expected):
    assert list(statements(text)) == expected


def test_lines_count_from_where_the_block_starts():
    assert [statement.line for statement in statements("\nderive a\nderive b", 10)] == [11, 12]
