"""What the printer knows of the user's way of writing."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    from sympy import Expr, Rational

    from symbayes.algebra.calculus import Values
    from symbayes.notation.vocabulary import Convention


class Notation:
    """Filled in as a problem's statements are run."""

    def __init__(self) -> None:
        self.order: dict[str, int] = {}  # names by first appearance
        self.data: set[str] = set()  # observed variables, their sizes and exposures
        self.random: set[str] = set()
        self.arguments: set[str] = set()  # of functions defined by `let`, such as the t of a loss
        self.spellings: dict[str, str] = {}  # LaTeX from `notation` lines
        self.conventions: dict[str, Convention] = {}  # by family
        self.family_signs: dict[str, str] = {}  # their LaTeX
        self.letters: dict[str, tuple[str, ...]] = {}  # of each sample's indices, as declared
        self.free_letters: set[str] = set()  # that stand for one position in this question, so no sum may use them
        self.holds: Callable[[Expr], bool | None] = lambda _: None  # whether a sum's limits may take in a bound
        self.decimals: dict[Rational, str] = {}  # as typed
        self.whole_numbers: set[int] = set()  # those that were typed
        self.has_pi = False  # whether a prior was typed as `pi(theta)`; the data's densities then keep `density_letter`
        self.constants: tuple[Expr, ...] = ()  # that are all this question has after its bar
        self.typed: dict[Expr, Expr] = {}  # formulas whose working kept their typed numbers apart, and that form
        self.density_letter = "p"  # or `f`, or `pi`
        self.values: Values = {}  # only for rounding numbers

    def letter_of(self, sample: str) -> str:
        about = getattr(sample, "about", None)  # a moment goes by its sample
        return self.letters.get(sample if about is None else about.name, ("i",))[0]

    def copy(self) -> Notation:
        twin = Notation()
        twin.order, twin.data, twin.random = dict(self.order), set(self.data), set(self.random)
        twin.spellings, twin.letters, twin.decimals = dict(self.spellings), dict(self.letters), dict(self.decimals)
        twin.arguments, twin.density_letter, twin.values = set(self.arguments), self.density_letter, dict(self.values)
        twin.conventions, twin.family_signs = dict(self.conventions), dict(self.family_signs)
        twin.whole_numbers = set(self.whole_numbers)
        twin.typed, twin.has_pi, twin.constants = dict(self.typed), self.has_pi, self.constants
        return twin
