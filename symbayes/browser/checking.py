"""Proofreads pasted LaTeX, or a chapter, into the body of the report that `symbayes check --report` writes."""

from __future__ import annotations

import re
import time
from collections import Counter
from pathlib import Path

from symbayes.browser.sessions import PageWatch
from symbayes.browser.solving import Source, View, body_of, problem, problems
from symbayes.outcome import Outcome
from symbayes.publish.formats.proof_report import KINDS, report_page
from symbayes.publish.running.jobs import DOCUMENT_SUFFIXES
from symbayes.publish.running.proofreading import ChainShown, LinkChecked, Proofread
from symbayes.sources.chapters import is_handout, passages

SECONDS_BETWEEN_VIEWS = 1.5
Item = Outcome | ChainShown | LinkChecked


def check(source: Source, watch: PageWatch) -> View:
    suffix = Path(source.name).suffix.lower()
    path = "source.md" if is_handout(source.text, "source.md") else f"source{suffix}"
    path = path if path.endswith(DOCUMENT_SUFFIXES) else "source.tex"
    Path(path).write_text(_delimited(source.text, path), encoding="utf-8")
    items: list[Item] = []
    due = time.monotonic() + SECONDS_BETWEEN_VIEWS
    for item in Proofread(path, source.settings, watch.seconds, reads_all=True).run(watch):
        if isinstance(item, ChainShown) and items and time.monotonic() > due:
            started = time.monotonic()
            watch.show_so_far(_view(items, path))
            due = time.monotonic() + max(SECONDS_BETWEEN_VIEWS, 10 * (time.monotonic() - started))
        items += [item] if isinstance(item, Item) else []
    return _view(items, path)


def _delimited(text: str, path: str) -> str:
    """Formulas are often pasted bare. Each paragraph is then a display, and each line keeps its number."""
    if not re.search(r"=|\\propto|\\sim\b|\\approx", text) or re.search(r"\$|\\begin\{document\}|bayes", text):
        return text
    return text if passages(text, path) else re.sub(r"(?m)^(?![ \t]*%)\s*?\S.*(\n(?![ \t]*%).*\S.*)*", _display, text)


def _display(paragraph: re.Match[str]) -> str:
    """Without TeX's own marks for rows, each line is a formula, unless it starts with a relation or a sign."""
    text = paragraph[0]
    if not re.search(r"\\\\|\\begin", text):
        text = re.sub(r"(?<=\S)(?<![-+=&])[ \t]*\n(?!\s*(?:[-+=&]|\\propto|\\approx))", r" \\]\n\\[ ", text)
    return rf"\[ {text} \]"


def _view(items: list[Item], path: str) -> View:
    outcomes = [item for item in items if isinstance(item, Outcome)]
    links = [item for item in items if isinstance(item, LinkChecked)]
    # The report leaves out a formula in the prose unless it is wrong. Here every link gets its mark.
    shown = [
        item._replace(is_display=True) if isinstance(item, ChainShown) and isinstance(after, LinkChecked) else item
        for item, after in zip(items, [*items[1:], None], strict=False)
        if not isinstance(item, Outcome)
    ]
    claimed = {outcome.line for outcome in outcomes if outcome.verdict}
    verdicts = Counter(_mark(link.outcome) for link in links)
    wrong = (link.outcome for link in links if link.file == path and link.outcome.verdict == "refuted")
    return {
        "html": body_of(report_page("", "", [], shown)),
        "problems": problems(outcomes) + [problem(outcome) for outcome in wrong if outcome.line not in claimed],
        "path": path,
        "counts": verdicts + Counter(_mark(outcome) for outcome in outcomes if outcome.verdict),
        "claims": [{"line": it.line, "mark": _mark(it), "summary": it.summary} for it in outcomes if it.verdict],
    }


def _mark(outcome: Outcome) -> str:
    return KINDS[outcome.verdict or "undecided"]
