"""Learns the user's notation from the lines that they wrote."""

from __future__ import annotations

from functools import lru_cache

from sympy import Expr, Rational, Tuple, exp

from symbayes.algebra.nodes import subexpressions, symbol
from symbayes.model.working import Working, formulas_in
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement
from symbayes.problem.reading.lines import FROM_LIKELIHOOD
from symbayes.problem.reading.records import Declaration
from symbayes.problem.reading.scope import Scope
from symbayes.problem.workspace import QUESTIONS
from symbayes.render.formulas.numbers import LONGEST_DECIMAL, terminating
from symbayes.render.notation import Notation

_LONGEST_NUMBER = 20  # characters


def note(statement: Statement, scope: Scope, notation: Notation) -> None:
    """Takes in the order of its names, its decimals and its letter for a density."""
    declaration = next((found for found in scope.declarations.values() if found.statement is statement), None)
    declared = declaration.names if declaration else ()
    nodes = _nodes(*statement.items, *statement.ranges)
    # A variable comes after its parameters: `a theta`, `n y`.
    for name in (*(name for name in _names(nodes) if name not in declared), *declared):
        notation.order.setdefault(name, len(notation.order))
    for node in nodes:
        if isinstance(node, tree.Number) and _is_decimal(node.text):
            notation.decimals.setdefault(Rational(node.text), node.text)
        elif isinstance(node, tree.Number) and node.text.isdecimal() and len(node.text) < LONGEST_DECIMAL:
            notation.whole_numbers.add(int(node.text))
    if statement.keyword in QUESTIONS:
        notation.data = _data(scope)
    notation.constants = _constants_given(nodes, scope) if statement.keyword in QUESTIONS else ()
    if notation.density_letter in _names(nodes, tree.Name):  # or it would be p(p | x)
        taken = {*notation.order, *_names(nodes, tree.Name)}
        notation.density_letter = next((letter for letter in "fg" if letter not in taken), "pi")
    if statement.keyword == "let":
        functions = (found for found in scope.definitions.values() if found.statement is statement)
        notation.arguments.update(name for function in functions for name in function.parameters or ())
    if declaration:
        written = tree.as_relation(statement.items[0])
        if declaration.is_unspecified or written and getattr(written.operands[0], "name", "") == "f":
            notation.density_letter = "f"
        notation.has_pi |= bool(written and getattr(written.operands[0], "name", "") == "pi")


def note_rates(work: Working, notation: Notation) -> None:
    """Beside `e^(-0.006 z)` stands `e^(-0.005 z)`, and not `e^(-z/200)`."""
    nodes = subexpressions(Tuple(*formulas_in(*work.blocks))) if notation.decimals else ()
    rates = {node.args[0].as_coeff_Mul(rational=True) for node in nodes if isinstance(node, exp)}
    decimals = {(abs(rate), letter): terminating(abs(rate), LONGEST_DECIMAL) for rate, letter in rates if rate.q > 2}
    letters = {letter for (rate, letter), text in decimals.items() if text and rate.p > 1 and letter.is_Symbol}
    for (rate, letter), text in decimals.items():
        if text and letter in letters:
            notation.decimals.setdefault(rate, text)


def _constants_given(nodes: list[Node], scope: Scope) -> tuple[Expr, ...]:
    """The λ of `p(x | lambda)` with no prior. It changes nothing, but `p(x)` would read as the marginal."""
    for conditions in (node.conditions for node in nodes if isinstance(node, tree.Call | tree.Given)):
        names = [node.name for node in conditions if isinstance(node, tree.Name)]
        is_constant = all(not scope.is_random(name) and scope.is_in_model(name) for name in names)
        if names and len(names) == len(conditions) and is_constant and not scope.definitions.keys() & {*names}:
            return tuple(map(symbol, names))
    return ()


def _is_decimal(text: str) -> bool:
    digits, _, exponent = text.lower().partition("e")
    return len(text) < _LONGEST_NUMBER and len(exponent) < 5 and (exponent[:1] == "-" or "." in digits and not exponent)


def _nodes(*tops: Node) -> list[Node]:
    return [node for top in tops for node in tree.walk(top)]


def _names(nodes: list[Node], *kinds: type) -> list[str]:
    """Without the labels of named arguments."""
    arguments = (argument for node in nodes if isinstance(node, tree.Call) for argument in node.arguments)
    labels = {sides[0] for sides in map(tree.as_assignment, arguments) if sides}
    named = (node for node in nodes if isinstance(node, tree.Name | tree.Call) and node not in labels)
    return [node.name for node in named if not kinds or type(node) in kinds]


@lru_cache(maxsize=4096)
def _names_under(*tops: Node) -> tuple[str, ...]:
    return tuple(_names(_nodes(*tops)))


def _mentions(declaration: Declaration, scope: Scope) -> set[str]:
    """The other names in its line, with those behind any `let`."""
    waiting = list(_names_under(declaration.right, *declaration.ranges, *(axis.last for axis in declaration.axes)))
    found: set[str] = set()
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += _names_under(scope.definitions[name].body) if name in scope.definitions else ()
    squares = {f"{name}^2" if f"{name}^2" in scope.declarations else name for name in found}
    return squares - set(declaration.names)


def _data(scope: Scope) -> set[str]:
    """The variables that depend on another while none depends on them, and the letters that only their lines have."""
    mentions = {name: _mentions(declaration, scope) for name, declaration in scope.declarations.items()}
    for name, declaration in scope.declarations.items():
        if getattr(declaration.right, "name", "") in FROM_LIKELIHOOD:
            mentions[name] -= mentions.keys()
    mentioned = set().union(*mentions.values())
    observed = {name for name, names in mentions.items() if name not in mentioned and names & mentions.keys()}
    of_priors = set().union(*(names for name, names in mentions.items() if name not in observed))
    sizes = {name for sample in observed for axis in scope.axes.get(sample, ()) for name in _names_under(axis.last)}
    of_priors -= sizes
    return observed | set(scope.observed_only) | (mentioned - of_priors - mentions.keys())
