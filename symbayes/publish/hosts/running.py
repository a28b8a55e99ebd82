"""Runs the pieces of a host's document in a worker, and gives what is to stand in the place of each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from symbayes.errors import SymbayesError
from symbayes.outcome import Outcome, Settings
from symbayes.publish.hosts.pieces import CITED_LINE, Break, Piece
from symbayes.publish.quizzes.answer_key import Row, key_rows
from symbayes.publish.running.asking import asked_once
from symbayes.publish.running.document import Section, drawn_text
from symbayes.publish.running.replay import replaying
from symbayes.publish.running.statements import QUERY_KEYWORDS, Runner, arrange
from symbayes.publish.running.variants import ChooseSeeds
from symbayes.sources.content import Content, Node, without
from symbayes.sources.script import statements

if TYPE_CHECKING:
    from symbayes.publish.running.watched import Watch

Model = Sequence[Piece]

_STRIDE, _QUERIES = 10**12, 10**7  # more than a block's lines, and than the queries between two blocks


class Result(NamedTuple):
    """What one piece gave, laid out. `question` has no trace of the solution."""

    whole: Content
    question: Content
    starts_model: bool
    only_asks: bool  # so that the model is the same without it
    is_given: bool  # a query that only repeats a value that is given outside the solutions


class Run(NamedTuple):
    """One variant. With any fault it has no results."""

    results: list[Result]
    outcomes: list[Outcome]
    inputs: tuple[str, ...]
    key: list[Row]
    drawn: str

    @property
    def faults(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status]

    @property
    def caveats(self) -> list[tuple[int, str]]:
        return [(outcome.line, outcome.caveat) for outcome in self.outcomes if outcome.unchecked]


class RunPieces(NamedTuple):
    """Yields a `Run` for each of the `variants`, which count from 1, up to the first with a fault."""

    path: str
    pieces: list[Piece]
    settings: Settings
    seed: int = 0
    variants: range = range(1, 2)

    def run(self, watch: Watch) -> Iterator[Run]:
        numbering = _Numbering()
        models = [numbering.renumbered(model, number) for number, model in enumerate(_models(self.pieces), 1)]
        choices = [
            list(ChooseSeeds(self.path, _varying_lines(model), number, self.seed, self.variants[-1]).run(watch))
            for number, model in enumerate(models)
        ]
        build = object()
        for variant in self.variants:
            seeds = [each[(variant - 1) % len(each)] for each in choices]
            runner = Runner(self.path, self.settings._asdict(), None, replaying(watch.open_session, seeds, build))
            yield (run := numbering.restored(_run(models, runner, variant)))
            if run.faults:
                return


class _Numbering:
    """A draw is seeded by its line, and an edit of the prose, such as `solutions: false`, must leave it as it was.

    So pieces are run at lines that depend only on the blocks before them in their model.
    """

    def __init__(self) -> None:
        self._own_lines: dict[int, int] = {}

    def renumbered(self, model: Model, number: int) -> Model:
        pieces, place = [], number * _STRIDE
        for piece in model:
            place = place + 1 if piece.is_inline else (place // _QUERIES + 1) * _QUERIES
            self._own_lines[place] = piece.line
            pieces.append(piece._replace(line=place * _STRIDE))
        return pieces

    def restored(self, run: Run) -> Run:
        def outcome(it: Outcome) -> Outcome:
            return it._replace(line=self._own(it.line), error=it.error and self._cited(it.error))

        return run._replace(
            outcomes=list(map(outcome, run.outcomes)),
            key=[tuple(map(self._cited, row)) for row in run.key],
            drawn=self._cited(run.drawn),
        )

    def _own(self, line: int) -> int:
        place, offset = divmod(line, _STRIDE)
        return self._own_lines[place] + offset if place in self._own_lines else line

    def _cited(self, text: str) -> str:
        return CITED_LINE.sub(lambda line: str(self._own(int(line[0]))), text)


def _models(pieces: list[Piece]) -> Iterator[Model]:
    """A section that declares no variable goes on with the model before it, as one slide does with the last."""
    starts = [index for index, piece in enumerate(pieces) if piece.after or not index]
    model: list[Piece] = []
    for start, end in pairwise([*starts, len(pieces)]):
        section = pieces[start:end]
        is_new = section[0].after == Break.EXERCISE or "" in _keywords(section)
        first_block = next((piece for piece in section if not piece.is_inline), section[0])
        if model and is_new and "continue" not in first_block.options:
            yield model
            model = []
        model += section
    if model:
        yield model


def _lines(model: Model) -> Iterator[tuple[str, int]]:
    for piece in model:
        yield from [(f"derive {piece.text}", piece.line)] if piece.is_inline else statements(piece.text, piece.line)


def _keywords(model: Model) -> set[str]:
    from symbayes.problem.workspace import keyword_of

    return {keyword_of(text) for text, _ in _lines(model)}


def _varying_lines(model: Model) -> list[tuple[str, int]]:
    return list(_lines(model)) if "vary" in _keywords(model) else []


def _run(models: list[Model], runner: Runner, variant: int) -> Run:
    sections, results = [], []
    for number, model in enumerate(models, 1):
        _ = runner.session  # the k-th session takes the k-th seed, even if its blocks are empty
        filled = [(piece, _content(piece, runner)) for piece in model]
        whole = tuple(node for _, content in filled for node in content)
        sections.append(Section(model[0].line, label=str(number), content=whole, drawn=runner.finish_model()))
        stated = {line for _, line in _lines([piece for piece in model if piece.within != "solution"])}
        results += [_result(piece, content, runner, piece is model[0], stated) for piece, content in filled]
    document = runner.document(sections)._replace(variant=str(variant))
    drawn = drawn_text(*sections)
    if document.status:
        return Run([], runner.outcomes, document.inputs, [], drawn)
    return Run(results, runner.outcomes, document.inputs, list(key_rows(document)), drawn)


def _content(piece: Piece, runner: Runner) -> Content:
    runner.macros = piece.macros
    if piece.is_inline:
        outcome = runner.inline(piece.text, piece.line)
        runner.outcomes[-1] = outcome._replace(column=None)  # which would count from the query, not in the line
        return (Node("value", piece.line, outcomes=(outcome,)),)
    hides = "hide" in piece.options
    detail = next((option for option in piece.options if option in ("brief", "answer")), "full")
    runner.place = runner.place._replace(is_hidden=hides, detail=detail)
    outcomes = runner.run(statements(piece.text, piece.line))
    content = arrange(outcomes, hides_model=hides, shows_plots="question" in (piece.within, *piece.options))
    return asked_once(content, with_topics=runner.settings.detail != "answer")


def _result(piece: Piece, content: Content, runner: Runner, starts_model: bool, stated: set[int]) -> Result:
    from symbayes.publish.formats.layout import lay_out

    only_asks = _keywords([piece]) <= set(QUERY_KEYWORDS)
    is_given = piece.is_inline and content[0].outcomes[0].repeats in stated
    try:
        return Result(lay_out(content), lay_out(without(content, "solution")), starts_model, only_asks, is_given)
    except SymbayesError as error:
        runner.fault(error.line or piece.line, error.message)
        return Result((), (), starts_model, only_asks, is_given)


def unlabelled(content: Content) -> Content:
    """For a slide, or where the host's own markup says that this is a solution."""
    return tuple(inner for node in content for inner in (node.children if node.kind == "solution" else (node,)))
