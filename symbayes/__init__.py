"""Bayesian statistics by algebra, with the working shown and checked."""

from typing import TYPE_CHECKING

from symbayes.errors import SymbayesError, UncheckedWarning

if TYPE_CHECKING:
    from symbayes.problem.python.api import Problem

__version__ = "0.1.0"
__all__ = ["Problem", "SymbayesError", "UncheckedWarning"]


def load_ipython_extension(shell: object) -> None:
    """`%load_ext symbayes` adds the cell magic `%%bayes`."""
    from symbayes.notebook import add_magic

    add_magic(shell)


def __getattr__(name: str) -> object:
    # Imported on first use, so that `symbayes --help` does not pay for SymPy.
    if name == "Problem":
        from symbayes.problem.python.api import Problem

        return Problem
    raise AttributeError(f"module 'symbayes' has no attribute {name!r}")
