"""Powers too large to work out. The values are worked out by hand."""

import pytest

from symbayes.algebra.lowering import formula
from symbayes.algebra.nodes import symbol
from symbayes.algebra.written import plain
from symbayes.numeric.evaluate.values import evaluate


@pytest.mark.parametrize(
    ("text", "value"),
    [("sqrt((-2)^10002)/2^5001", 1), ("sqrt((2 x)^10002)/2^5001", 1), ("((-2)^10001)^3/2^30003", -1)],
)
def test_a_power_of_a_large_power_has_the_right_sign(text, value):
    assert evaluate(plain(formula(text)), {symbol("x"): -1}) == value
