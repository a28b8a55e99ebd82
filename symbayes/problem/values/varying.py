"""`vary` lines: each draws its values, and then acts as the `given` line that has them.

A line can respect only the lines above it. `distinct_draws` tries seeds on the whole model, and so respects all.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, NamedTuple

from symbayes.errors import InputError, SymbayesError, as_error
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement
from symbayes.outcome import Outcome
from symbayes.problem.reading.lines import variable_name
from symbayes.problem.values.drawing import Simulation
from symbayes.problem.values.listing import listed_values
from symbayes.problem.workspace import QUESTIONS, Workspace, keyword_of

if TYPE_CHECKING:
    from symbayes.problem.session import Session

TRIES_OF_A_LINE = 200
TRIES_OF_A_MODEL = 300
# With one of k equally likely draws left to find, k times this many repeats in a row have a chance under 1e-5.
PATIENCE = 12

Lines = Sequence[tuple[str, int]]
Drawn = list[tuple[str, str]]


class NothingFits(InputError):
    """Every draw of one line broke a condition."""


class Rehearsal(NamedTuple):
    drawn: str
    reached: int  # how many lines ran without an error
    fault: SymbayesError | None


def run_vary(statement: Statement, session: Session) -> Outcome:
    given, drawn = _vary(statement, session.workspace, session.seed or 0)
    session.drawn |= {f"{name} (line {statement.line})" if name in session.drawn else name: v for name, v in drawn}
    return session.presenter.echo(given)._replace(keyword="vary")


def distinct_draws(lines: Lines, folder: Path | None, series: int = 0, number: int = 0) -> Iterator[int]:
    """Seeds at which a model has no error and draws new values, until no more are to be found.

    `series` is the user's seed, and `number` tells the models of one source apart. If no seed suits, the one that
    gets furthest is given, at which a run reports the error.
    """
    first = next((k for k, (text, _) in enumerate(lines) if keyword_of(text) == "vary"), len(lines))
    seeds, start, seen = Random(f"{series} {number}"), Workspace(folder), set[str]()
    rest = [*lines[first:], ("derive", 0)]
    patience = TRIES_OF_A_MODEL if first < len(lines) and _rehearse(lines[:first], start, 0).fault is None else 0
    _settled_copy(start)
    furthest, failures, repeats = (0, 0), 0, 0
    while failures < patience and repeats < PATIENCE * (len(seen) + 1):
        seed = seeds.getrandbits(63)
        drawn, reached, fault = _rehearse(rest, start.copy(), seed)
        if fault:
            furthest = max(furthest, (reached, seed))
            failures += TRIES_OF_A_MODEL // 20 if isinstance(fault, NothingFits) else 1
        elif drawn in seen:
            failures, repeats = 0, repeats + 1
        else:
            failures = repeats = 0
            seen.add(drawn)
            yield seed
    if not seen:
        yield furthest[1]


def _rehearse(lines: Lines, workspace: Workspace, seed: int) -> Rehearsal:
    """Runs the lines up to the first error. A question only validates the model."""
    drawn: Drawn = []
    for reached, (text, line) in enumerate(lines):
        try:
            keyword = keyword_of(text)
            if keyword in QUESTIONS:
                workspace.context()
            elif keyword == "vary":
                drawn += _vary(workspace.parse(text, line), workspace, seed)[1]
            else:
                workspace.add(workspace.parse(text, line))
        except Exception as error:
            return Rehearsal("", reached, as_error(error))
        if workspace.faults:
            return Rehearsal("", reached, workspace.faults[0][1])
    return Rehearsal(repr(drawn), len(lines), None)


def _settled_copy(workspace: Workspace) -> Workspace:
    """Lines that are still to come may mend a fault, so it is a copy that is validated. A sound model is kept."""
    twin = workspace.copy()
    twin.context()
    if not twin.faults:
        workspace.builder = twin.builder.copy(workspace.scope)
    return twin


def _vary(statement: Statement, workspace: Workspace, seed: int) -> tuple[Statement, Drawn]:
    """Adds the `given` line that the statement stands for, and returns it with its names and values."""
    if statement.ranges:
        raise InputError("`vary` takes no `for`", span=statement.ranges[0].span)
    items = [_parts(node) for node in statement.items]
    for target, _ in items:
        workspace.scope.drop_value(variable_name(target) or "")
    workspace.changed(statement)
    start = _settled_copy(workspace)
    for attempt in range(TRIES_OF_A_LINE):
        trial, drawn = start.copy(), Drawn()
        for target, source in items:
            name = statement.text[slice(*target.span)]
            drawn.append((name, _value(target, source, statement, trial, f"{seed} {attempt}")))
            trial.add(given := _given(drawn, statement, trial))
            trial.context()
            if trial.faults:
                break
        else:
            workspace.add(given)
            return given, drawn
    cause = trial.faults[0][1]
    raise NothingFits(f"none of {TRIES_OF_A_LINE} draws fits the lines above: {cause.message}", *cause.formulas)


def _given(drawn: Drawn, statement: Statement, workspace: Workspace) -> Statement:
    return workspace.parse(f"given {', '.join(map(' = '.join, drawn))}", statement.line)


def _parts(node: Node) -> tuple[Node, Node | None]:
    """What is varied, and over what."""
    if isinstance(node, tree.Binary) and node.operator == "in":
        return node.left, node.right
    if variable_name(node) is None:
        raise InputError("write `vary n in 20..60`, `vary s in [0.5, 1, 2]` or `vary y`", span=node.span)
    return node, None


def _value(target: Node, source: Node | None, statement: Statement, workspace: Workspace, seed: str) -> str:
    name = variable_name(target) or ""
    simulation = Simulation(workspace, seed)
    if source is None:
        return simulation.observed(name, target)
    options = listed_values(source, statement, workspace)
    random = Random(f"{seed} {statement.line} {target.span}")
    if name in workspace.scope.axes and not options[0].startswith("["):
        return f"[{', '.join(random.choice(options) for _ in range(simulation.size(name)))}]"
    return random.choice(options)
