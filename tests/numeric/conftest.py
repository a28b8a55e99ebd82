import pytest

from symbayes.algebra.lowering import formula
from symbayes.algebra.written import plain


@pytest.fixture
def read():
    """Text or a number as a plain expression; an expression as it is."""
    return lambda text: plain(formula(str(text))) if isinstance(text, str | int | float) else text
