"""The work that `derive` and `check` hand to a worker. What only the worker needs is imported late."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from symbayes.outcome import Outcome, Settings

if TYPE_CHECKING:
    from symbayes.publish.watched import Watch

DOCUMENT_SUFFIXES = (".md", ".tex")


class RunSource(NamedTuple):
    """Yields each outcome of a file, or of `text` where that is given."""

    path: str
    settings: Settings
    text: str | None = None

    def run(self, watch: Watch) -> Iterator[Outcome]:
        from symbayes.sources.files import read_text
        from symbayes.sources.script import statements

        if self.text is None and self.path.lower().endswith(DOCUMENT_SUFFIXES):
            from symbayes.publish.document import run_source

            yield from run_source(self.path, settings=self.settings, open_session=watch.open_session).outcomes
            return
        text = read_text(self.path) if self.text is None else self.text
        session = watch.open_session(os.path.dirname(self.path) or None, self.settings)
        for statement in statements(text):
            yield from session.run(statement.text, statement.line)
        yield from session.finish()
