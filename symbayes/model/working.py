"""Working as data: sentences, chains of steps and tables. Renderers only print it, and the checker only tests it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

from sympy import Basic, Expr, Symbol

from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import rewritten
from symbayes.model.data import Data
from symbayes.model.ledger import Ledger


class Sentence(NamedTuple):
    """Our own words, with a `{}` for each formula. Users' text goes in as a `Label`."""

    template: str
    formulas: tuple[Expr, ...] = ()


class Proviso(Sentence):
    """A sentence that limits the result, and so is shown however little of the working is."""


class Citation(Sentence):
    """Earlier results, quoted. The first formula is the place that they come from."""


class BareLead(Sentence):
    """It leads to a result and gives no reason, so that other words may take its place."""


class Step(NamedTuple):
    """The claim `left relation right`, for all values that the model and `where` allow.

    The relation is one of `= ∝ ≈ ~ < <= > >=`. A `∝` holds in the variables of `varying`. The right of a `≈` is the
    exact number, which is rounded when printed. In a chain, `left` is the right of the step before.
    """

    left: Expr
    relation: str
    right: Expr
    reason: Sentence | None = None
    varying: tuple[Symbol, ...] = ()
    where: tuple[Expr, ...] = ()
    boxed: bool = False


class Chain:
    """Steps that each go on from the last."""

    def __init__(self, start: Expr, varying: tuple[Symbol, ...], where: tuple[Expr, ...], inline: bool) -> None:
        self.steps: list[Step] = []
        self.start = self.last = start
        self.inline = inline  # the steps share a line where they fit
        self.is_aside = False  # a moment that is only stated, which stays in the running text if it is short
        self.varying, self.where = varying, where

    def then(self, relation: str, right: Expr, reason: str = "", *formulas: Expr) -> Self:
        """Add a step, unless it would repeat the one before. The renderer also drops one that prints the same."""
        if right != self.last or relation == "≈":
            why = Sentence(reason, formulas) if reason else None
            self.steps.append(Step(self.last, relation, right, why, self.varying, self.where))
            self.last = right
        return self

    def equals(self, right: Expr, reason: str = "", *formulas: Expr) -> Self:
        return self.then("=", right, reason, *formulas)

    def proportional(self, right: Expr, reason: str = "", *formulas: Expr) -> Self:
        return self.then("∝", right, reason, *formulas)

    def note(self, remark: str, *formulas: Expr) -> Self:
        """Put a remark beside the last step, such as the range on which it holds."""
        if self.steps:
            self.steps[-1] = self.steps[-1]._replace(reason=Sentence(remark, formulas))
        return self

    def box(self) -> Self:
        """Mark the last step as the result. A chain of one step is boxed whole."""
        if self.steps:
            self.steps[-1] = self.steps[-1]._replace(boxed=True)
        return self


class Grid(NamedTuple):
    """A table. `claims` are what its cells assert, for the checker; an inexact number in a cell is rounded."""

    header: tuple[Sentence, ...]
    rows: tuple[tuple[Expr | None, ...], ...]
    claims: tuple[Step, ...] = ()


Block = Sentence | Chain | Grid
Explain = Callable[["Working"], None]


def formulas_in(*blocks: Block) -> Iterator[Expr]:
    """Those that sentences and chains print."""
    for block in blocks:
        if isinstance(block, Sentence):
            yield from (formula for formula in block.formulas if isinstance(formula, Basic))
        elif isinstance(block, Chain):
            yield from (block.start, *(step.right for step in block.steps))
            yield from formulas_in(*(step.reason for step in block.steps if step.reason))


class Working:
    def __init__(self, shown: Ledger | None = None) -> None:
        self.blocks: list[Block] = []
        self.unprinted: list[Step] = []  # claims made in words, which the checker tests all the same
        self.provisos: list[Expr] = []  # the conditions under which the result holds
        self.shown = Ledger() if shown is None else shown
        self.data = Data()  # the values that may be put into a law when it is mentioned
        self.remarks: dict[Expr, Explain] = {}  # for each query, what to add after it if it is the final result
        self.stated: set[Hashable] = set()  # the results that this piece has derived or quoted
        self.typed: dict[Expr, Expr] = {}  # see `keep_typed`
        self.glossary: dict[Expr, Sentence] = {}  # for a formula in `typed`, what the notation there means
        self.numbers: tuple[int, Data] | None = None  # from this block on, these values are to be put in
        self.asked: tuple[Hashable, ...] | None = None  # the law that is the question, not one on the way to it
        self.answered: set[Expr] = set()  # the queries whose result it has boxed by itself
        self.cases: list[Chain] = []  # the lines that give the latest law case by case
        self.concluded = 0  # this many blocks have led to a result, and are left as they stand

    def say(self, template: str, *formulas: Expr) -> None:
        """Add a sentence, or the start of one that the next chain ends. Neighbouring sentences form a paragraph."""
        if template[:1].islower() and self.blocks and isinstance(last := self.blocks[-1], Citation):
            self.blocks[-1] = Sentence(f"{last.template[:-1]},", last.formulas)  # the sentence goes on
        self.blocks.append(Sentence(template, formulas))

    def quote(self, result: Hashable, statement: Expr) -> None:
        """Cite an earlier result in a sentence. Neighbours from one place share it."""
        formulas = (self.place_of(result), statement)
        lead, worked = [None, None, *self.blocks][-2:]
        if isinstance(worked, Chain) and isinstance(lead, Sentence) and lead.formulas == formulas[:1]:
            self.say("and {}.", statement)
            return
        if self.blocks and isinstance(last := self.blocks[-1], Citation) and last.formulas[0] == formulas[0]:
            formulas = (*last.formulas, statement)
            self.blocks.pop()
        slots = " and ".join(filter(None, [", ".join(["{}"] * (len(formulas) - 2)), "{}"]))
        self.blocks.append(Citation(f"From {{}}, {slots}.", formulas))

    def say_provided(self, template: str, *formulas: Expr, conditions: Sequence[Expr]) -> None:
        """Add a sentence that limits the result to these conditions."""
        self.blocks.append(Proviso(template, formulas))
        self.provisos += [condition for condition in conditions if condition not in self.provisos]

    def chain(
        self, start: Expr, varying: Sequence[Symbol] = (), where: Sequence[Expr] = (), inline: bool = False
    ) -> Chain:
        chain = Chain(start, tuple(varying), tuple(where), inline)
        self.blocks.append(chain)
        return chain

    def grid(
        self, header: Sequence[Sentence], rows: Sequence[Sequence[Expr | None]], claims: Sequence[Step] = ()
    ) -> None:
        self.blocks.append(Grid(tuple(header), tuple(map(tuple, rows)), tuple(claims)))

    def vouch(self, left: Expr, relation: str, right: Expr, where: Sequence[Expr] = ()) -> None:
        self.unprinted.append(Step(left, relation, right, where=tuple(where)))

    def keep_typed(self, formula: Expr, written: Expr) -> None:
        """From now on the plain formula is printed in this form, which has the model's numbers as they were typed."""
        if symbols_of(formula) and not formula.is_Atom:
            self.typed[formula] = written
            self.vouch(formula, "=", written)

    def rewrite_from(self, start: int, values: Mapping[Expr, Expr]) -> None:
        """Replace symbols in the sentences and chains from this block on."""
        if values:
            self.map_from(start, lambda formula: rewritten(formula, values))

    def map_from(self, start: int, rewrite: Callable[[Expr], Expr]) -> None:
        def sentence(old: Sentence) -> Sentence:
            return old._replace(formulas=tuple(map(rewrite, old.formulas)))

        for position, block in enumerate(self.blocks[start:], start):
            if isinstance(block, Sentence):
                self.blocks[position] = sentence(block)
            elif isinstance(block, Chain):
                block.start, block.last = rewrite(block.start), rewrite(block.last)
                block.where = tuple(map(rewrite, block.where))
                block.steps = [
                    step._replace(
                        left=rewrite(step.left),
                        right=rewrite(step.right),
                        reason=step.reason and sentence(step.reason),
                        where=tuple(map(rewrite, step.where)),
                    )
                    for step in block.steps
                ]

    @contextmanager
    def provided(self, where: Sequence[Expr]) -> Iterator[None]:
        """Steps that are added inside hold under these conditions only."""
        start = len(self.blocks)
        yield
        for block in self.blocks[start:]:
            if isinstance(block, Chain):
                block.steps = [step._replace(where=(*step.where, *where)) for step in block.steps]

    @contextmanager
    def leaving_open(self, names: Sequence[Symbol]) -> Iterator[None]:
        """Inside, these variables are to be averaged over, so no law is shown at their given values."""
        data, self.data = self.data, self.data.without(names)
        yield
        self.data = data

    def ends_in(self, start: Expr) -> Chain | None:
        """The last block, if it is a chain that begins with this."""
        last = self.blocks[-1] if self.blocks else None
        return last if isinstance(last, Chain) and last.start == start else None

    @property
    def lead_in_is_open(self) -> bool:
        """Whether the last block is the start of a sentence that a chain should end."""
        last = self.blocks[-1] if self.blocks else None
        return isinstance(last, Sentence) and not last.template.endswith(".")

    @property
    def has_result(self) -> bool:
        return any(step.boxed for step in self.steps())

    def unbox(self) -> None:
        """What has been shown so far is only a means to the result."""
        for block in self.blocks:
            if isinstance(block, Chain):
                block.steps = [step._replace(boxed=False) for step in block.steps]

    def is_new(self, result: Hashable) -> bool:
        """Whether a result still needs its derivation in this exercise; from now on it is only cited."""
        if new := result not in self.shown:
            self.shown.add(result)
        return new

    def is_uncited(self, result: Hashable) -> bool:
        """Whether the reader needs a reminder of an earlier result; from now on it is in view."""
        uncited = result not in self.shown.in_view
        self.shown.in_view.add(result)
        return uncited

    def place_of(self, result: Hashable) -> Expr:
        return self.shown.place_of(result)

    def steps(self) -> Iterator[Step]:
        for block in self.blocks:
            if not isinstance(block, Sentence):
                yield from block.steps if isinstance(block, Chain) else block.claims
        yield from self.unprinted
