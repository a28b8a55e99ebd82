"""Chooses a seed for each model of each variant, so that no draw comes again while a new one remains."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from symbayes.errors import SymbayesError
from symbayes.outcome import Outcome, Settings

if TYPE_CHECKING:
    from symbayes.publish.watched import Watch

# With one of k equally likely draws left to find, this many repeats in a row, times k, has a chance under 1e-5.
PATIENCE = 12


class Model(NamedTuple):
    """The lines of an exercise that are no queries."""

    declarations: tuple[tuple[str, int], ...]
    varies: bool


class FindModels(NamedTuple):
    """Yields each model of a source, in the order in which a run opens them."""

    path: str

    def run(self, watch: Watch) -> Iterator[Model]:
        from symbayes.publish.document import run_source

        rehearsals: list[_Rehearsal] = []

        def open_session(*_: object) -> Any:
            rehearsals.append(_Rehearsal())
            return rehearsals[-1]

        run_source(self.path, open_session=open_session)
        return (Model(tuple(each.declarations), each.varies) for each in rehearsals)


class _Rehearsal:
    """Stands in for a session, and only takes notes."""

    def __init__(self) -> None:
        self.declarations: list[tuple[str, int]] = []
        self.varies = False
        self.inputs: list[str] = []
        self.drawn: dict[str, str] = {}

    def run(self, text: str, line: int) -> list[Outcome]:
        from symbayes.notation.plain import parse_statement
        from symbayes.publish.running import QUERY_KEYWORDS

        try:
            keyword = parse_statement(text).keyword
        except SymbayesError:
            keyword = ""
        self.varies |= keyword == "vary"
        if keyword not in QUERY_KEYWORDS:
            self.declarations.append((text, line))
        return []

    def inline(self, text: str, line: int) -> Outcome:
        return Outcome(line, "")

    def finish(self) -> list[Outcome]:
        return []


class ChooseSeeds(NamedTuple):
    """Yields up to `wanted` seeds that give the model distinct draws. Asking for more leaves the first as they were."""

    path: str
    model: Model
    number: int
    seed: int
    wanted: int

    def run(self, watch: Watch) -> Iterator[int]:
        seen: set[str] = set()
        repeats = 0
        for attempt in count():
            seed = int.from_bytes(hashlib.sha256(f"{self.seed} {self.number} {attempt}".encode()).digest()[:8])
            drawn = self._draw(watch, seed)
            repeats = repeats + 1 if drawn in seen else 0
            if not repeats:
                seen.add(drawn)
                yield seed
            if not drawn or len(seen) == self.wanted or repeats > PATIENCE * (len(seen) + 1):
                return

    def _draw(self, watch: Watch, seed: int) -> str:
        """The values drawn; nothing after an error, which the variant itself will report."""
        session = watch.open_session(Path(self.path).parent, Settings(detail="answer"), seed)
        outcomes = [outcome for text, line in self.model.declarations for outcome in session.run(text, line)]
        outcomes += session.finish()
        return "" if any(outcome.error for outcome in outcomes) else repr(session.drawn)
