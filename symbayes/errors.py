"""Every error that symbayes reports on purpose."""

from collections.abc import Iterable

Span = tuple[int, int]
"""Start and end offsets in a statement's text."""


class SymbayesError(Exception):
    """Each `{}` in the message takes the next formula, printed in the user's notation once the error is located."""

    def __init__(self, message: str, *formulas: object, span: Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.formulas = formulas
        self.span = span
        self.file: str | None = None
        self.line: int | None = None
        self.column: int | None = None
        self.excerpt: str | None = None  # the offending line, with carets under it

    def __str__(self) -> str:
        message = self.message.format(*self.formulas) if self.formulas else self.message
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)
        heading = f"{place}: {message}" if place else message
        return f"{heading}\n{self.excerpt}" if self.excerpt else heading

    def locate(self, text: str, first_line: int) -> None:
        """Turn the span in a statement's text into a line, a column and an excerpt."""
        if self.line is not None:
            return
        start, end = self.span or (0, len(text))
        line_start = text.rfind("\n", 0, start) + 1
        shown = text[line_start:].partition("\n")[0].replace("\t", " ")
        offset = start - line_start
        self.line, self.column = first_line + text.count("\n", 0, start), offset + 1
        self.excerpt = f"    {shown}\n    {' ' * offset}{'^' * max(1, min(end - start, len(shown) - offset))}"


class InputError(SymbayesError):
    """The input is malformed, ambiguous or contradicts itself."""

    names_its_definition = False  # of the `let` lines that it passes through, only the innermost is named


class LimitExceeded(InputError):
    """The input is past a documented limit."""


class DoesNotExist(SymbayesError):
    """An improper distribution, an infinite moment, or a loss with no minimum."""


class Improper(DoesNotExist):
    """A distribution is shown to have no finite integral."""


class Undefined(DoesNotExist):
    """A formula has no real value at the point where it is evaluated."""


class NotFinite(DoesNotExist):
    """A numerical integral or sum diverges."""


class CannotDerive(SymbayesError):
    """The question is sound, but no method of ours answers it."""


class CheckFailed(SymbayesError):
    """The checker disagrees with a step of ours: a bug in symbayes."""


class Bug(SymbayesError):
    """An exception that we did not foresee. It is the `__cause__`."""


class UncheckedWarning(UserWarning):
    """Python was given an answer that the checker could not test."""


def as_error(error: Exception) -> SymbayesError:
    """What to tell the user of any exception."""
    if isinstance(error, SymbayesError):
        return error
    if isinstance(error, RecursionError):
        return LimitExceeded("the formulas or variables here are nested past the limit")
    if isinstance(error, MemoryError):
        return LimitExceeded("this needs more memory than the limit allows")
    bug = Bug(f"this met a bug in symbayes ({type(error).__name__}: {error})")
    bug.__cause__ = error
    return bug


def suggestion(word: str, choices: Iterable[str]) -> str:
    """`; did you mean X?` for the nearest choice, or nothing."""
    from difflib import get_close_matches

    spellings = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word.lower(), spellings, n=1, cutoff=0.7)
    near = near or [choice for choice in spellings if len(word) > 2 and sorted(choice) == sorted(word.lower())]
    return f"; did you mean {spellings[near[0]]}?" if near else ""
