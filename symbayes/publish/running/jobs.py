"""The work that `derive` and `check` hand to a worker. What only the worker needs is imported late."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from symbayes.outcome import Outcome, Settings

if TYPE_CHECKING:
    from symbayes.publish.running.watched import Watch

DOCUMENT_SUFFIXES = (".md", ".markdown", ".qmd", ".rmd", ".tex")


class RunSource(NamedTuple):
    """Yields each outcome of a file, or of `text` where that is given."""

    path: str
    overrides: dict[str, Any]
    text: str | None = None

    def run(self, watch: Watch) -> Iterator[Outcome]:
        from pathlib import Path

        from symbayes.publish.running.variants import as_variant
        from symbayes.sources.files import read_text
        from symbayes.sources.script import statements

        text = read_text(self.path) if self.text is None else self.text
        open_session = as_variant(self.path, text, watch)
        if self.path.lower().endswith(DOCUMENT_SUFFIXES):
            from symbayes.publish.hosts.deriving import host_outcomes
            from symbayes.publish.running.source import run_source

            outcomes = run_source(self.path, self.overrides, open_session=open_session, text=text).outcomes
            yield from outcomes
            yield from host_outcomes(self.path, text, self.overrides, watch, has_others=bool(outcomes))
            return
        # A script's outcomes are shown as they come.
        session = open_session(Path(self.path).parent, Settings(**self.overrides), None)
        for statement in statements(text):
            yield from session.run(statement.text, statement.line)
        yield from session.finish()
