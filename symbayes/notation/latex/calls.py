"""Functions and queries: whether a letter before a bracket is one, and what it applies to."""

from __future__ import annotations

import re
from collections import deque
from typing import TYPE_CHECKING

from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.notation.latex import build, commands, letters, probability, special
from symbayes.notation.latex.layout import Box
from symbayes.notation.tree import Node

if TYPE_CHECKING:
    from symbayes.notation.latex.letters import Scripts
    from symbayes.notation.latex.meaning import Reader
    from symbayes.notation.latex.products import Run

_INVERSES = {"Phi": "Phi_inverse", "tan": "atan"}
_LETTER_FUNCTIONS = ("E", "P", "F", "p", "f", "pi")
_NUMBER = re.compile(r"[\d.]+")


class Head:
    """A piece that may be a function, and the bracket after it, if there is one."""

    def __init__(self, reader: Reader, piece: Box, run: Run) -> None:
        self.reader, self.piece, self.run = reader, piece, run
        self.word, self.font = piece.nucleus.text, piece.nucleus.font
        self.sub = next((script.inside for script in piece.scripts if script.kind == "sub"), None)
        self.sup = next((script.inside for script in piece.scripts if script.kind == "sup"), None)
        self.marks = "".join(script.text for script in piece.scripts)
        self.is_law = piece.span in reader.laws
        self.bracket = (
            run[0] if run and run[0].nucleus.kind == "fence" and run[0].nucleus.text[:1] in ("(", "[", "{") else None
        )
        self.inside = self.bracket.nucleus.inside if self.bracket else None
        self.span = build.across(piece.span, self.bracket.nucleus.span) if self.bracket else piece.span

    @property
    def holds_no_factor(self) -> bool:
        """Whether the bracket holds a list, a condition or an event."""
        return self.inside is not None and self.inside.kind in ("items", "listing", "comparison", "both", "either")

    @property
    def holds_one_name(self) -> bool:
        inner = self.inside.sole_piece() if self.inside else None
        if inner is None or self.bracket is None or self.bracket.scripts or self.bracket.nucleus.text != "()":
            return False
        return inner.nucleus.kind == "LETTER" and all(script.kind == "sub" for script in inner.scripts)

    @property
    def is_indicator(self) -> bool:
        """Of a number: whether it is the 1 of `\\mathbf{1}\\{x > 0\\}`."""
        return self.word == "1" and bool(self.font or self.sub or self.holds_no_factor)

    def arguments(self) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
        if self.inside is None:
            raise InputError(f"{self.word} needs its arguments in brackets", span=self.piece.span)
        return self.reader.listing(self.inside)

    def call(self, name: str) -> tree.Call:
        arguments, conditions = self.arguments()
        return build.call(name, self.span, *arguments, conditions=conditions)

    def finished(self, node: Node, *used: str) -> Node:
        """The call with the scripts on its head, other than those `used`, and those after its bracket."""
        if sum(script.kind == "sub" for script in self.piece.scripts) > 1:
            raise InputError(f"cannot tell what a second subscript on {self.word} means", span=self.piece.span)
        for script in self.piece.scripts:
            kind = "marks" if script.kind == "MARK" else script.kind
            if kind in used or script[:2] == ("MARK", ""):
                continue
            exponent = self.reader.read(script.inside) if kind == "sup" else None
            if exponent is None or isinstance(exponent, tree.Group) or (build.integer(exponent) or 0) < 0:
                raise InputError(f"cannot tell what this script on {self.word} means", span=script.span)
            node = build.power(node, exponent)
        return self.reader.scripted(node, self.run.popleft().scripts) if self.bracket else node


def application(reader: Reader, piece: Box, known: tuple[Node, Scripts] | None, run: Run) -> Node | None:
    """The call that starts at this piece, taking its arguments from the run; `None` if it is only a factor."""
    head = Head(reader, piece, run)
    name = known[0].name if known and isinstance(known[0], tree.Name) else None
    if known and name and name in reader.vocabulary.functions and head.bracket:
        return _defined(head, name, known[1])
    if piece.nucleus.kind == "NUMBER":
        return special.indicator(head) if head.is_indicator else None
    if piece.nucleus.kind not in ("LETTER", "WORD"):
        return _unknown(head) if piece.nucleus.kind == "accent" and not known else None
    if known and not _is_built_in(head, name):
        return _hidden(head, known)
    for rule in (probability.family, probability.query, special.function, operator, _unknown):
        if (node := rule(head)) is not None:
            return node
    return None


def _is_built_in(head: Head, name: str | None) -> bool:
    """Although the model has this name too."""
    vocabulary = head.reader.vocabulary
    if head.holds_no_factor or head.is_law and head.word == "t":
        return True
    if not head.bracket or name in vocabulary.spellings or name in vocabulary.random:
        return False
    if head.font in ("double", "script", "upright", "text") or head.piece.nucleus.kind == "WORD" and not head.font:
        return head.word != "e" and name == head.word and (len(name) > 1 or name.isupper())
    # Whether `E(a + b)` is a product is then settled as it is in the plain notation.
    return name in _LETTER_FUNCTIONS and not head.piece.scripts


def _defined(head: Head, name: str, scripts: Scripts) -> Node:
    arguments, conditions = head.arguments()
    node: Node = build.call(name, head.span, *arguments, *conditions)
    while scripts and scripts[0].text == "'":
        if len(arguments) != 1 or not isinstance(arguments[0], tree.Name):
            raise InputError("a prime needs a function of one letter; write the derivative out", span=head.span)
        node, scripts = build.call("derivative", head.span, node, arguments[0]), scripts[1:]
    head.piece = head.piece._replace(parts=(head.piece.nucleus, *scripts))
    return head.finished(node)


def _hidden(head: Head, known: tuple[Node, Scripts]) -> Node | None:
    """One of the model's names. Nobody brackets a lone letter in a product, so `p(y)` is still a density."""
    is_constant = head.font in ("upright", "text") or "e" in head.reader.vocabulary.samples
    if head.word == "e" and is_constant and head.sup and not head.sub:
        rest = tuple(script for script in head.piece.scripts if script.kind != "sup" or script.inside is not head.sup)
        return head.reader.scripted(build.call("exp", head.piece.span, head.reader.read(head.sup)), rest)
    holds_number = head.inside is not None and head.inside.kind == "run" and _NUMBER.fullmatch(head.inside.flat())
    if known[1] or not (head.holds_one_name or holds_number and head.bracket and not head.bracket.scripts):
        return None
    if head.word in probability.DENSITIES and not head.piece.scripts and head.holds_one_name:
        return probability.query(head)
    raise InputError(f"{head.word} is no function here: define it with its argument, or write \\cdot", span=head.span)


def _unknown(head: Head) -> Node | None:
    """A call of what is no known function, so that the error will name it."""
    letter = letters.letter_of(head.piece)
    is_word = head.piece.nucleus.kind == "WORD" and head.word[0] != "\\"
    if letter is None or not head.bracket or not (is_word or head.holds_no_factor or head.is_law and head.font):
        return None
    name, scripts = letters.unknown(
        head.piece, letter._replace(spelling=letter.spelling._replace(stem=letter.spelling.stem.replace("-", "")))
    )
    head.piece = head.piece._replace(parts=(head.piece.nucleus, *scripts))
    return head.finished(head.call(str(name[0])))


def operator(head: Head) -> Node | None:
    name = commands.OPERATORS.get(head.word.lower()) if head.piece.nucleus.kind == "WORD" else None
    if name in ("Var", "SD", "Cov", "P") or name in ("mode", "median") and not head.bracket:
        return None
    name = name or {"Gamma": "Gamma", "Phi": "Phi"}.get(head.word if head.bracket else "")
    if name is None:
        return None
    used = []
    inverse = head.sup is not None and head.sup.flat() == "-1"
    if name == "expit" and not head.sup:
        name, inverse = "logit", True
    if inverse and name in _INVERSES:
        name, used = _INVERSES[name], ["sup"]
    node: Node = applied(head, name)
    if name == "erfc" and isinstance(node, tree.Call):
        node = tree.Group(
            (tree.Sum((build.number(1, node.span), node._replace(name="erf")), ("-",), node.span),), node.span
        )
    elif name == "Gamma" and head.marks == "'" and isinstance(node, tree.Call):
        node, used = tree.Group((build.times(node, node._replace(name="digamma")),), node.span), ["marks"]
    if name == "log" and head.sub:
        base = head.reader.read(head.sub)
        node = node if build.atom_text(base) == "e" else build.over(node, build.call("log", base.span, base), node.span)
        used = ["sub"]
    elif name in ("min", "max") and isinstance(node, tree.Call) and len(node.arguments) > 1:
        node = node._replace(arguments=tuple(_extreme(head, name, part) for part in node.arguments))
    elif name == "logit" and inverse and isinstance(node, tree.Call):
        one, odds = (
            build.number(1, node.span),
            build.call("exp", node.span, tree.Unary("-", node.arguments[0], node.span)),
        )
        node, used = build.over(one, tree.Sum((one, odds), ("+",), node.span), node.span), ["sup"]
    return head.finished(node, *used)


def _extreme(head: Head, name: str, argument: Node) -> Node:
    """In a list, a sample stands for all its members."""
    is_sample = build.has_sample(argument, head.reader.vocabulary)
    return build.call(name, argument.span, argument) if is_sample else argument


def applied(head: Head, name: str) -> tree.Call:
    """With or without brackets: `\\log 2\\pi` is `log(2 pi)`."""
    if head.bracket and head.inside:
        after = [script for script in head.bracket.scripts if script[:2] != ("MARK", "")]
        if after and name in ("det", "trace"):
            head.bracket = None
        elif after and (name == "log" or name in ("E", "exp") and head.inside.kind == "sum"):
            cause = f"this may apply to the {head.word} or to its argument: put brackets round the one that is meant"
            raise InputError(cause, span=after[0].span)
        else:
            return head.call(name)
    argument = _bare_argument(head)
    return build.call(name, build.across(head.piece.span, argument.span), argument)


def _bare_argument(head: Head) -> Node:
    reader, run = head.reader, head.run
    if not run or run[0].kind == "OPERATOR":
        raise InputError(f"{head.word} lacks its argument; one with a sign needs brackets", span=head.piece.span)
    is_simple = run[0].nucleus.kind in ("NUMBER", "LETTER", "accent")
    found = reader.next_factors(run)
    is_simple = is_simple and not (
        isinstance(found[0].node, tree.Call)
        and found[0].node.name not in (*reader.vocabulary.samples, *reader.vocabulary.vectors, "mean", "sqrt")
    )
    while run and run[0][:2] != ("OPERATOR", "*") and not _starts_function(reader, run):
        if not is_simple or run[0].spaced or run[0].nucleus.kind not in ("LETTER", "accent", "root"):
            cause = f"cannot tell whether {head.word} covers this too: put brackets round its argument"
            raise InputError(cause, span=run[0].span)
        found += reader.next_factors(run)
    return reader.multiplied(found)


def _starts_function(reader: Reader, run: Run) -> bool:
    first = run[0]
    if first[:2] == ("OPERATOR", "/") and len(run) > 1:
        return run[1].nucleus.text in ("log", "ln")
    if first.kind == "integral" or first.nucleus.kind == "WORD" and first.nucleus.text not in reader.vocabulary.names:
        return True
    following = Head(reader, first, deque([run[1]] if len(run) > 1 else []))
    is_free = following.word not in reader.vocabulary.names or following.word in reader.vocabulary.functions
    is_free = is_free or following.word in _LETTER_FUNCTIONS and following.word not in reader.vocabulary.random
    is_constant = following.word == "pi" and not following.holds_no_factor and not following.holds_one_name
    return (
        first.nucleus.kind == "LETTER"
        and bool(following.bracket)
        and (following.holds_no_factor or is_free and not is_constant)
    )
