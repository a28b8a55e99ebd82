"""Bayesian statistics by algebra, with the working shown and checked."""

from typing import TYPE_CHECKING

from symbayes.errors import SymbayesError

if TYPE_CHECKING:
    from symbayes.problem.api import Problem

__version__ = "0.1.0"
__all__ = ["Problem", "SymbayesError"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `symbayes --help` does not pay for SymPy.
    if name == "Problem":
        from symbayes.problem.api import Problem

        return Problem
    raise AttributeError(f"module 'symbayes' has no attribute {name!r}")
