"""Chooses a seed for each model of each variant, so that no draw comes again while a new one remains."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from symbayes.outcome import Outcome, Place, Settings

if TYPE_CHECKING:
    from symbayes.publish.running.document import OpenSession
    from symbayes.publish.running.watched import Watch

Lines = Sequence[tuple[str, int]]


class FindModels(NamedTuple):
    """Yields the statements of each model of a source, in the order of a run; none where it has no `vary` line."""

    path: str
    text: str | None = None

    def run(self, watch: Watch) -> Iterator[Lines]:
        from symbayes.problem.workspace import keyword_of
        from symbayes.publish.running.source import run_source

        notes: list[_Notes] = []

        def open_session(*_: object) -> Any:
            notes.append(_Notes())
            return notes[-1]

        run_source(self.path, open_session=open_session, text=self.text)
        return (model.lines if any(keyword_of(text) == "vary" for text, _ in model.lines) else [] for model in notes)


class _Notes:
    """Stands in for a session, and only notes down its statements."""

    def __init__(self) -> None:
        self.lines: list[tuple[str, int]] = []
        self.inputs: list[str] = []
        self.drawn: dict[str, str] = {}

    def enter(self, place: Place) -> None:
        pass

    def run(self, text: str, line: int) -> list[Outcome]:
        self.lines.append((text, line))
        return []

    def inline(self, text: str, line: int) -> Outcome:
        self.lines.append((f"derive {text}", line))
        return Outcome(line, "")

    def finish(self) -> list[Outcome]:
        return []


class ChooseSeeds(NamedTuple):
    """Yields up to `wanted` seeds that give a model distinct draws. Asking for more leaves the first as they were."""

    path: str
    lines: Lines
    number: int = 0
    seed: int = 0
    wanted: int = 1

    def run(self, watch: Watch) -> Iterator[int]:
        from symbayes.problem.values.varying import distinct_draws

        search = (f"the draws of model {self.number}", 0)
        if not self.lines or watch.has_abandoned(search):
            yield 0  # the run itself then reports the statement that is at fault
            return
        watch.allow(search)
        for seed in islice(distinct_draws(self.lines, Path(self.path).parent, self.seed, self.number), self.wanted):
            yield seed
            watch.allow(search)
        watch.allow(None)


def as_variant(path: str, text: str, watch: Watch, seed: int = 0, place: int = 0) -> OpenSession:
    """Opens a source's models for the variant at that place, from 0. A run without variants is the first."""
    models = iter(enumerate(FindModels(path, text).run(watch)) if "vary" in text else ())

    def open_session(folder: Path, settings: Settings, _: int | None) -> Any:
        number, lines = next(models, (0, []))
        seeds = list(ChooseSeeds(path, lines, number, seed, place + 1).run(watch))
        return watch.open_session(folder, settings, seeds[place % len(seeds)])

    return open_session
