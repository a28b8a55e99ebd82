"""The page that `check --report` writes: each chain typeset, with its links marked and the repairs shown."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from symbayes.errors import InputError
from symbayes.publish.formats.maths import mathml, portable
from symbayes.publish.formats.templates import fill_template
from symbayes.publish.running.proofreading import ChainShown, LinkChecked

KINDS = {"proved": "holds", "confirmed": "holds", "refuted": "wrong", "undecided": "open"}
_MARKS = {"holds": "✓", "wrong": "✗", "open": "?"}


class Row(NamedTuple):
    """Its fields are HTML. `kind` is `holds`, `wrong`, `open`, or empty for a first side or a definition."""

    formula: str
    kind: str = ""
    mark: str = ""
    title: str = ""
    words: str = ""
    slip: str = ""


class Shown(NamedTuple):
    place: str
    rows: list[Row]

    @property
    def is_wrong(self) -> bool:
        return any(row.kind == "wrong" for row in self.rows)


def report_page(title: str, count: str, others: list[str], items: Iterable[ChainShown | LinkChecked]) -> str:
    """`others` are lines of text: errors, and verdicts on statements. A formula in the prose is shown only if wrong."""
    chains: list[tuple[ChainShown, dict[int, LinkChecked]]] = []
    for item in items:
        if isinstance(item, ChainShown):
            chains.append((item, {}))
        else:
            chains[-1][1][item.k] = item
    shown = [
        Shown(escape(f"{chain.file}:{chain.line}"), _rows(chain, links))
        for chain, links in chains
        if chain.is_display or any(link.outcome.verdict == "refuted" for link in links.values())
    ]
    values = {"name": escape(title), "count": escape(count), "others": [*map(escape, others)], "chains": shown}
    return fill_template("proofs", "html", values, None)


def _rows(chain: ChainShown, links: dict[int, LinkChecked]) -> list[Row]:
    rows = [Row(_typeset(chain.sides[0]))]
    for k, (relation, side) in enumerate(zip(chain.relations, chain.sides[1:], strict=True)):
        row = Row(_typeset(f"{{}}{relation} {side}"))
        if (link := links.get(k)) is not None:
            verdict = link.outcome.verdict or "undecided"
            texts = (
                f"line {link.outcome.line}: {verdict}",
                link.words * (link.is_warning or verdict in ("refuted", "undecided")),
                link.slip,
            )
            row = Row(row.formula, KINDS[verdict], _MARKS[KINDS[verdict]], *map(escape, texts))
        rows.append(row)
    return rows


def _typeset(latex: str) -> str:
    """What is not known to be safe stays text."""
    try:
        return mathml(portable(f"\\displaystyle {latex}", False))
    except InputError:
        return f"<code>{escape(latex.removeprefix('{}'))}</code>"
