"""Turns each `.lark` grammar into the tables beside it. After an edit, run `python -m symbayes.notation.tables`."""

import json
from pathlib import Path
from typing import Any

from lark import Lark
from lark.grammar import Rule
from lark.parsers.lalr_analysis import Shift

GRAMMARS = sorted(Path(__file__).parent.rglob("*.lark"))


def tables(grammar: Path) -> str:
    """As JSON, one state a line. Lark numbers its states anew on each run, so they are numbered here."""
    lark = Lark(grammar.read_text(encoding="utf-8"), parser="lalr", lexer="basic", maybe_placeholders=True)
    table = lark.parse_interactive("").parser_state.parse_conf.parse_table
    rules = sorted(lark.rules, key=lambda rule: json.dumps(_rule(rule)) + str(rule))
    order, states = [table.start_states["start"]], []
    for state in order:
        actions = sorted(table.states[state].items())
        order += [target for _, (action, target) in actions if action is Shift and target not in order]
        states.append({str(on): order.index(to) if act is Shift else ~rules.index(to) for on, (act, to) in actions})
    # The order in which Lark's own lexer tries them.
    terminals = sorted(lark.terminals, key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value), t.name))
    sections = {
        "terminals": _rows([[terminal.name, terminal.pattern.to_regexp()] for terminal in terminals]),
        "ignored": json.dumps(lark.ignore_tokens),
        "rules": _rows([_rule(rule) for rule in rules]),
        "accepting": order.index(table.end_states["start"]),
        "states": _rows(states),
    }
    return "{\n" + ",\n".join(f'"{name}": {section}' for name, section in sections.items()) + "\n}\n"


def _rule(rule: Rule) -> list[Any]:
    """Its origin, size, parts that are lists to splice, parts kept, whether it is a `?rule`, and its builder."""
    places = iter(range(len(rule.expansion)))
    slots = [None if absent else next(places) for absent in rule.options.empty_indices] or list(places)
    kept = [k for k in slots if k is None or not getattr(rule.expansion[k], "filter_out", False)]
    repeats = [k for k, symbol in enumerate(rule.expansion) if not symbol.is_term and symbol.name.startswith("_")]
    origin = str(rule.origin.name)
    builder = "" if origin.startswith("_") else str(rule.alias or origin)
    return [origin, len(rule.expansion), repeats, kept, rule.options.expand1 and not rule.alias, builder]


def _rows(rows: list[Any]) -> str:
    return "[\n" + ",\n".join(json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows) + "\n]"


if __name__ == "__main__":
    for path in GRAMMARS:
        path.with_suffix(".json").write_text(tables(path), encoding="utf-8", newline="\n")
