"""A preamble's macros. They are expanded in the handout's maths, so that a browser can show it and we can vet it."""

import re
from collections.abc import Mapping
from functools import lru_cache

from symbayes.errors import InputError, LimitExceeded
from symbayes.notation.vocabulary import Macro
from symbayes.publish.formats.allowed_maths import COMMAND
from symbayes.sources.macros import DEFINERS, Cursor, define

MAX_EXPANSIONS = 1000
MAX_EXPANDED_LENGTH = 100_000


@lru_cache(maxsize=4)
def macros_of(preamble: str) -> Mapping[str, Macro]:
    table: dict[str, Macro] = {}
    cursor = Cursor(re.sub(r"(?<!\\)%.*", "", preamble), 0)
    while found := COMMAND.search(cursor.text, cursor.at):
        cursor.at = found.end()
        if found[1] in DEFINERS:
            define(found[1], cursor, table)
    return table


def expanded(latex: str, macros: Mapping[str, Macro]) -> str:
    position, count = 0, 0
    while macros and (found := COMMAND.search(latex, position)):
        position = found.end()
        if macro := macros.get(found[1]):
            count += 1
            if count > MAX_EXPANSIONS or len(latex) > MAX_EXPANDED_LENGTH:
                raise LimitExceeded(f"\\{found[1]} expands past the limit: is it defined in terms of itself?")
            cursor = Cursor(latex, position)
            body = _body(found[1], macro, cursor)
            latex = f"{latex[: found.start()]}{body} {latex[cursor.at :]}"
            position = found.start() + (len(body) if macro.is_alias else 0)
    return latex


def _body(name: str, macro: Macro, cursor: Cursor) -> str:
    if macro.unreadable:
        raise InputError(f"\\{name} cannot be used: {macro.unreadable}")
    cursor.at += macro.starred and cursor.text.startswith("*", cursor.at)
    arguments: list[str | None] = []
    if macro.default is not None:
        optional = cursor.within("[]")
        arguments.append(macro.default if optional is None else optional)
    arguments += [cursor.argument() for _ in range(macro.parameters - len(arguments))]
    if None in arguments:
        raise InputError(f"\\{name} lacks an argument")
    by_mark = {f"#{number}": argument or "" for number, argument in enumerate(arguments, 1)}
    body = re.sub(r"(\\[A-Za-z]+)#", r"\1 #", macro.body)
    return re.sub(r"(?<!\\)#\d", lambda mark: by_mark.get(mark[0], mark[0]), body)
