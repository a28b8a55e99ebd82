"""Runs the LALR tables that Lark made from a grammar (see `tables.py`), so that no command waits for Lark to load."""

import json
import os
from collections.abc import Callable, Iterable
from typing import Any

END = "$END"


class Unexpected(Exception):
    """The token cannot come next; it is `None` if the input stops short."""

    def __init__(self, token: Any) -> None:
        self.token = token


class Parser:
    """`builder(rule)` gives the function that makes that rule's node from its parts. A token has a `kind`."""

    def __init__(self, grammar: str, builder: Callable[[str], Callable[[list[Any]], Any] | None]) -> None:
        with open(os.path.join(os.path.dirname(__file__), f"{grammar}.json"), encoding="utf-8") as file:
            tables = json.load(file)
        self.terminals: list[list[str]] = tables["terminals"]
        self.ignored: list[str] = tables["ignored"]
        # A shift is the next state, and a reduction the complement of its rule's number.
        self._states: list[dict[str, int]] = tables["states"]
        self._accepting: int = tables["accepting"]
        self._rules: list[Any] = [(*rule[:-1], builder(rule[-1]) if rule[-1] else None) for rule in tables["rules"]]

    def parse(self, tokens: Iterable[Any]) -> Any:
        states, rules = self._states, self._rules
        stack = [0]
        values: list[Any] = []
        stream = iter(tokens)
        token = next(stream, None)
        while stack[-1] != self._accepting or token is not None:
            action = states[stack[-1]].get(END if token is None else token.kind)
            if action is None:
                raise Unexpected(token)
            if action >= 0:
                stack.append(action)
                values.append(token)
                token = next(stream, None)
                continue
            origin, size, repeats, kept, passes_single, build = rules[~action]
            parts = values[-size:]
            del values[-size:], stack[-size:]
            children = parts[0] if repeats[:1] == [0] and kept[0] == 0 else []
            for k in kept[1:] if children is parts[0] else kept:
                if k in repeats:
                    children += parts[k]
                else:
                    children.append(None if k is None else parts[k])
            values.append(
                children[0] if passes_single and len(children) == 1 else build(children) if build else children
            )
            stack.append(states[stack[-1]][origin])
        return values[0]
