"""The LaTeX reader with no model to go by. Where it would refuse, it keeps every reading, or the part unread."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.notation.latex import build, calculus, commands, letters, products, sequences, sums
from symbayes.notation.latex.build import Factor
from symbayes.notation.latex.layout import Box
from symbayes.notation.latex.meaning import Reader
from symbayes.notation.latex.products import Run
from symbayes.notation.latex.subscripts import apart
from symbayes.notation.names import canonical
from symbayes.notation.tree import Node
from symbayes.notation.vocabulary import Vocabulary
from symbayes.proofread.reading import applications, marks, operators
from symbayes.proofread.reading.usage import Usage, is_bracket
from symbayes.proofread.reading.writing import plain_text

_PREFIXES = ("log", "exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "logit", "det", "trace")


class _Prefix(NamedTuple):
    """An operator whose reach is not marked: `reaches` gives the numbers of factors that it may cover."""

    operator: str
    piece: Box
    applied: Callable[[Node], Node]
    reaches: Callable[[list[Factor]], list[int]]


class LooseReader(Reader):
    def __init__(self, usage: Usage, bare: frozenset[str], variable: Node | None = None) -> None:
        super().__init__(Vocabulary(), {}, {}, {})
        self.usage, self.bare = usage, bare
        self.variable = variable

    def product(self, run: Run) -> Node:
        return self.multiplied(self.factors(run))

    def factors(self, run: Run) -> list[Factor]:
        row: list[Factor | _Prefix] = []
        while run:
            operator = run.popleft().text if run[0].kind == "OPERATOR" else " "
            if run[0].kind == "SIGN":
                row.append(Factor(operator, marks.number(-1 if run.popleft().text == "-" else 1)))
                operator = "/" if operator == "/" else "*"
            operator = "," if operator == " " and run[0].spaced else operator
            row.append(self._prefix(operator, run) or self.next_factors(run)[0]._replace(operator=operator))
        found: list[Factor] = []
        for part in reversed(row):
            found = [part, *found] if isinstance(part, Factor) else self._reached(part, found)
        return found

    def next_factors(self, run: Run) -> list[Factor]:
        piece, before = run.popleft(), list(run)
        try:
            node = self._factor(piece, run)
            if piece.nucleus.kind != "binomial" or sequences.DOTS not in piece.flat():
                return [Factor(" ", node)]
            if isinstance(node, tree.Call) and isinstance(counts := node.arguments[1], tree.Name):
                return [Factor(" ", operators.multinomial(node.arguments[0], counts))]
        except InputError:
            run.clear()
            run.extend(before)
        is_operator = piece.nucleus.kind in ("WORD", "fraction") and not (run and is_bracket(run[0]))
        is_applied = piece.nucleus.kind in ("LETTER", "WORD") and bool(run) and is_bracket(run[0])
        taken = [piece, *(run.popleft() for _ in range(len(run) if is_operator else is_applied))]
        return [Factor(" ", unread(Box("run", "", piece.span, tuple(taken))))]

    def multiplied(self, found: list[Factor]) -> Node:
        """`a/b c` is read both ways."""
        found = operators.with_inner_products(
            operators.without_dots(products.with_numbers_whole(found)), self.usage.samples
        )
        if len(found) == 1:
            return found[0].node
        span = build.across(found[0].node.span, found[-1].node.span)
        signs = tuple("/" if factor.operator == "/" else "*" for factor in found[1:])
        whole = tree.Product(tuple(factor.node for factor in found), signs, span)
        at = next((k for k in range(1, len(found) - 1) if signs[k - 1 : k + 1] == ("/", "*")), 0)
        if not at:
            return whole
        touching, most = (
            next((k for k in range(at + 1, len(found)) if found[k].operator in stops), len(found))
            for stops in ("*,/", "/")
        )

        def down_to(end: int) -> Node:
            below = Factor("/", tree.Group((self.multiplied(found[at:end]),), span))
            return whole if end == at + 1 else self.multiplied([*found[:at], below, *found[end:]])

        return marks.either(f"slash {span}", [*map(down_to, dict.fromkeys((touching, at + 1, most)))])

    def items(self, box: Box, as_conditions: bool = False) -> tuple[Node, ...]:
        nodes = [self.read(part) for part in box.listed("items")] if box.kind != "nothing" else []
        return operators.with_whole_samples(nodes)

    def listing(self, box: Box) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
        """What a divergence is of is one unread part, which has the two as its conditions."""
        if box.kind == "listing" and [mark.text for mark in box.parts[1::2]].count("‖") == 1:
            pair: tuple[Node, ...] = ()
            with suppress(InputError):
                pair = tuple(map(self.read, box.parts[::2])) if len(box.parts) == 3 else ()
            return (unread(box)._replace(conditions=pair),), ()
        return super().listing(box)

    def letter(self, piece: Box) -> tuple[Node, letters.Scripts]:
        """A name, with every label that it bears; or a member, where a subscript holds an index."""
        letter = letters.letter_of(piece)
        if letter is None or not letter.spelling.stem[0].isalpha():
            raise InputError("this is no letter")
        spelling, places, labels = letter.spelling, [], []
        for subscript in letter.subscripts:
            parts = apart([subscript])
            if subscript.kind == "range" or re.fullmatch(r"1,?\.\.\.,?\w", subscript.flat()):
                continue
            if (
                subscript.kind == "comparison"
                and letter.spelling.stem == "I"
                or re.search(r"\([ij]\)", subscript.flat())
            ):
                raise InputError("this subscript is no label")  # it is an event, or puts a sample in another order
            if any(map(self._is_index, parts)):
                places += [self.read(part) for part in parts if self._is_index(part)]
                labels += [part.flat() for part in parts if not self._is_index(part)]
            elif (group := subscript.sole_piece()) and self._is_indexed(group):  # as in y_{A_i}
                places.append(self.read(group.scripts[0].inside))
                labels.append(group.nucleus.flat())
            else:
                labels.append(subscript.flat())
        if spelling.stem in self.usage.transposed and spelling.marks[-1:] == ("prime",):
            spelling = spelling._replace(marks=spelling.marks[:-1])
        scripts = letter.scripts[len(spelling.marks) :]
        while scripts and (scripts[0][:2] == ("MARK", "") or _is_label(scripts[0])):
            if scripts[0].kind == "sup" and (text := scripts[0].inside.flat().strip("()")) in self.usage.indices:
                places.append(tree.Name(text, piece.span))
            elif scripts[0].kind == "sup":
                labels.append(f"of_{text}")
            scripts = scripts[1:]
        font = [spelling.font] if spelling.font in ("script", "double") else []
        labels = [re.sub(r"\W", "", text.replace("-", "minus").replace("+", "plus")) or "dot" for text in labels]
        name = spelling._replace(stem=spelling.stem.replace("-", ""), lowered=(*labels, *font)).name()
        if "bar" in spelling.accents and any(script.kind == "sup" for script in piece.nucleus.inside.parts[0].scripts):
            return tree.Name(canonical(f"{name}_power"), piece.span), ()
        return tree.Call(name, tuple(places), (), True, piece.span) if places else tree.Name(name, piece.span), scripts

    def _is_index(self, place: Box) -> bool:
        first = place.parts[0] if place.kind == "sum" else place
        piece = first.sole_piece()
        return bool(piece and not piece.scripts and piece.nucleus.text in self.usage.indices)

    def _is_indexed(self, piece: Box) -> bool:
        return [script.kind for script in piece.scripts] == ["sub"] and self._is_index(piece.scripts[0].inside)

    def _factor(self, piece: Box, run: Run) -> Node:
        if piece.kind == "integral":
            node = operators.integral(self, piece, run)
            self.variable = node.arguments[1]
            return node
        if (reached := sums.operator(self, piece, run)) is not None:
            return reached[0].node
        if (applied := calculus.operator(self, piece, run) or applications.applied(self, piece, run)) is not None:
            return applied
        if piece.nucleus.kind == "fence" and piece.nucleus.text == "⟨⟩":
            label = "".join(f"_{script.inside.flat()}" for script in piece.scripts if script.kind == "sub")
            mean = build.call(f"{marks.APPLIED}E{label}", piece.span, *self.items(piece.nucleus.inside))
            return self.scripted(mean, tuple(script for script in piece.scripts if script.kind != "sub"))
        if piece.nucleus.text == "0" and [script.kind for script in piece.scripts] == ["sub"]:
            return marks.number(0)  # a vector of zeros
        if piece.nucleus.text == "\\infty":
            return tree.Name("inf", piece.span)
        if letters.letter_of(piece):
            return self.scripted(*self.letter(piece))
        return self.scripted(operators.as_binomial(self.nucleus(piece.nucleus)), piece.scripts)

    def _script(self, node: Node, script: Box, span: tuple[int, int]) -> Node:
        if script.text in ("T", "'") or script.flat() in ("{^T}", "{^\\top}"):
            return tree.Unary("'", node, span)
        return super()._script(node, script, span)

    def _sum(self, box: Box) -> Node:
        terms, signs = [self.read(part) for part in box.parts[::2]], ["+", *(sign.text for sign in box.parts[1::2])]
        found = operators.without_dots(list(map(Factor, signs, terms)), "sum")
        whole = tree.Sum(tuple(term for _, term in found), tuple(sign for sign, _ in found[1:]), box.span)
        return operators.with_sums_extended(whole) if found[1:] else found[0].node

    def _prefix(self, operator: str, run: Run) -> _Prefix | None:
        piece = run[0]
        word = piece.nucleus.text if piece.nucleus.kind == "WORD" else ""
        if word in ("\\sum", "\\prod") or piece.nucleus.text in ("Sigma", "Pi") and "=" in piece.flat():
            kind = "sum" if word == "\\sum" or piece.nucleus.text == "Sigma" else "prod"
            if (series := operators.series(self, kind, piece)) is None:
                return None
            return _Prefix(operator, run.popleft(), series.over, series.reaches)
        name = commands.OPERATORS.get(word.lower(), "")
        if name not in _PREFIXES or len(run) < 2 or is_bracket(run[1]) and not run[1].scripts:
            return None

        def applied(argument: Node) -> Node:
            node: Node = build.call(name, piece.span, argument)
            for script in piece.scripts:
                value = self.read(script.inside) if script.parts else None
                if value is None or script.kind == "sup" and (build.integer(value) or 0) < 1:
                    raise InputError(f"cannot tell what this script on {word} means")
                is_base = script.kind == "sub"
                node = marks.product([node, marks.call("log", value)], "/") if is_base else build.power(node, value)
            return node

        if is_bracket(run[1]) and [script.kind for script in run[1].scripts] == ["sup"]:
            _, bracket = run.popleft(), run.popleft()
            inner = self.nucleus(bracket.nucleus)
            readings = [applied(self.scripted(inner, bracket.scripts)), self.scripted(applied(inner), bracket.scripts)]
            return _Prefix(operator, piece, lambda _: marks.either(f"power {piece.span}", readings), lambda _: [0])
        return _Prefix(operator, run.popleft(), applied, operators.reaches_of_function)

    def _reached(self, prefix: _Prefix, found: list[Factor]) -> list[Factor]:
        counts = prefix.reaches(found)
        if not counts:
            raise InputError("an operator has nothing to apply to", span=prefix.piece.span)
        readings = [
            [Factor(prefix.operator, prefix.applied(self.multiplied(found[:k]) if k else marks.number(1))), *found[k:]]
            for k in counts
        ]
        if len(readings) == 1:
            return readings[0]
        end = max(counts)
        covered = [self.multiplied(row[: end - k + 1]) for k, row in zip(counts, readings, strict=True)]
        return [Factor(prefix.operator, marks.either(f"reach {prefix.piece.span}", covered)), *found[end:]]


def read_side(layout: Box, reader: LooseReader, is_law: bool = False) -> Node:
    node = reader.law(layout) if is_law else reader.read(layout)
    if any(map(sequences.is_dots, marks.parts(node))) and not sequences.is_dots(node):
        raise InputError(f"cannot tell what the dots in {plain_text(node, times=' ')[:60]} leave out")
    return node


def unread(box: Box) -> tree.Call:

    return build.call(marks.UNREAD + box.flat(), box.span, *map(marks.name, dict.fromkeys(box.letters())))


def _is_label(script: Box) -> bool:
    """`^{(1)}`, `^{(t + 1)}` and `^\\text{new}` are no powers."""
    if script.kind != "sup" or not (piece := script.inside.sole_piece()):
        return False
    is_word = piece.nucleus.kind == "WORD" and piece.nucleus.font in ("text", "upright")
    return is_word or bool(re.fullmatch(r"\((\w|[a-z][-+]1)\)", piece.flat()))
