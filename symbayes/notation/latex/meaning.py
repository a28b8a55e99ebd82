"""From the layout to the written tree: claims, lists, brackets, scripts and tables."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping

from symbayes.errors import InputError, Span
from symbayes.notation import tree
from symbayes.notation.latex import build, calls, products, sequences
from symbayes.notation.latex.layout import Box
from symbayes.notation.latex.letters import Scripts, Spelling
from symbayes.notation.tree import Node
from symbayes.notation.vocabulary import Vocabulary

Nodes = tuple[Node, ...]
_OPPOSITE = {"<": ">=", ">": "<=", "<=": ">", ">=": "<", "=": "!=", "!=": "="}
_MIRRORED = str.maketrans("<>", "><")


class Reader:
    def __init__(
        self,
        vocabulary: Vocabulary,
        spellings: Mapping[Spelling, str],
        phrases: Mapping[tuple[str, ...], str],
        families: Mapping[tuple[str, str], str],
    ) -> None:
        self.vocabulary = vocabulary
        self.spellings = spellings
        self.families = families  # by the word and font of the author's own sign
        self.phrases = phrases  # the `notation` lines that are more than one letter
        self.indices: frozenset[str] = frozenset()  # of the sums and ranges that are being read
        self.laws: set[Span] = set()  # the pieces that stand to the right of a `~`
        self.variable: Node | None = None  # of the last integral, for an evaluation bracket
        self.columns: set[Span] = set()  # those of two rows, which may be binomial coefficients

    # The parts of a formula read each other, so they all come back through the reader.
    product = products.product
    factors = products.factors
    factors_after = products.factors_after
    next_factors = products.next_factors
    multiplied = products.multiplied
    applied = staticmethod(calls.applied)

    def read(self, box: Box) -> Node:
        match box.kind:
            case "run":
                return self.product(deque(box.parts))
            case "signed":
                return self._signed(box.parts[0], self.read(box.parts[1]))
            case "sum":
                return self._sum(box)
            case "comparison":
                return self._comparison(box)
            case "range":
                return tree.Binary(box.parts[1].text, self.read(box.parts[0]), self.read(box.parts[2]), box.span)
            case "both" | "either":
                return build.joined("and" if box.kind == "both" else "or", [self.read(part) for part in box.parts])
            case "distributed":
                return tree.Distributed(self.read(box.parts[0]), self.law(box.parts[2]), box.span)
        subjects, conditions = self.listing(box)
        if conditions:
            return tree.Given(subjects, conditions, box.span)
        return subjects[0] if len(subjects) == 1 else tree.Group(subjects, box.span)

    def law(self, box: Box) -> Node:
        self.laws.update(piece.span for term in box.listed("sum") for piece in term.parts)
        return self.read(box)

    def items(self, box: Box, as_conditions: bool = False) -> Nodes:
        if box.kind == "nothing":
            return ()
        return sequences.listed([self.read(part) for part in box.listed("items")], self.vocabulary, as_conditions)

    def listing(self, box: Box) -> tuple[Nodes, Nodes]:
        """What stands before the bar or semicolon, and what after."""
        if box.kind != "listing":
            return self.items(box), ()
        marks = [mark.text for mark in box.parts[1::2]]
        if "‖" in marks or marks.count("|") > 1:
            raise InputError("cannot read these bars as one condition", span=box.span)
        conditions = (self._as_condition(node) for part in box.parts[2::2] for node in self.items(part))
        return self.items(box.parts[0]), tuple(conditions)

    def _as_condition(self, node: Node) -> Node:
        """`\\{x_i\\}`, `x^n`, `x_1^n`, and `\\mathcal{D}` or "data" where there is one sample, are the whole sample."""
        samples = self.vocabulary.samples
        match node:
            case tree.Group((tree.Call(name, (tree.Name(index),), square=True),)) if name in samples:
                return node if index in (*self.indices, samples[name]) else tree.Name(name, node.span)
            case tree.Binary("^", tree.Name(name) | tree.Call(name, (tree.Number("1"),), square=True), size):
                return tree.Name(name, node.span) if samples.get(name, "") == build.atom_text(size) else node
            case tree.Group((tree.Name(name),)) if name in samples:
                return tree.Name(name, node.span)
            case tree.Name("D" | "data" | "Data" as name) if name not in self.vocabulary.names:
                drawn = [sample for sample in samples if sample in self.vocabulary.random]
                return tree.Name(drawn[0], node.span) if len(drawn) == 1 else node
        return node

    def _signed(self, sign: Box, operand: Node) -> Node:
        if sign.text == "+":
            return operand
        span = build.across(sign.span, operand.span)
        if isinstance(operand, tree.Product):  # as in the plain notation, the sign belongs to the first factor
            return operand._replace(factors=(self._signed(sign, operand.factors[0]), *operand.factors[1:]), span=span)
        return tree.Unary("-", operand, span)

    def _sum(self, box: Box) -> Node:
        terms, signs = [self.read(part) for part in box.parts[::2]], ["+", *(sign.text for sign in box.parts[1::2])]
        while (at := sequences.find_dots(terms)) is not None:
            start, member = sequences.over_sample(terms, at, self.vocabulary)
            if len(set(signs[start : at + 2])) > 1:
                raise sequences.unreadable_dots(terms[at].span)
            terms[start : at + 2], signs[start : at + 2] = [build.call("sum", member.span, member)], [signs[start]]
        return terms[0] if len(terms) == 1 else tree.Sum(tuple(terms), tuple(signs[1:]), box.span)

    def _comparison(self, box: Box) -> Node:
        for k in reversed(range(2, len(box.parts) - 2, 2)):  # dots for steps that are left out
            if box.parts[k].flat() == sequences.DOTS and box.parts[k - 1].text == box.parts[k + 1].text == "=":
                box = box._replace(parts=box.parts[:k] + box.parts[k + 2 :])
        operators = tuple(mark.text for mark in box.parts[1::2])
        if operators in (("in",), ("notin",)):
            inside = self.membership(self.read(box.parts[0]), box.parts[2])
            return inside if operators == ("in",) else tree.Unary("not", inside, box.span)
        for mark in box.parts[1::2]:
            if mark.text in ("in", "notin", "to"):
                raise InputError(f"cannot read \\{mark.text} here", span=mark.span)
        operands = tuple(self.operand(part, operators == ("=",) and k > 0) for k, part in enumerate(box.parts[::2]))
        left, right = box.parts[0].flat(), box.parts[-1].flat()
        if operators == ("=",) and left != right == left.lower() and tree.form(operands[0]) == tree.form(operands[1]):
            return operands[1]  # `K = k`, where the model has the small letter
        return tree.Compare(operands, operators, box.span)

    def operand(self, box: Box, may_be_label: bool) -> Node:
        piece = box.sole_piece()
        if piece and not piece.scripts:
            word = piece.nucleus
            if word.font == "label" or may_be_label and word.font == "text" and word.text not in self.vocabulary.names:
                return tree.Name(word.text, box.span) if word.font == "label" else tree.Text(word.text, box.span)
        return self.read(box)

    def membership(self, value: Node, box: Box) -> Node:
        piece = box.sole_piece() or box
        fence, span = piece.nucleus, box.span
        if fence.kind == "fence" and not piece.scripts and fence.inside.kind not in ("listing", "nothing"):
            members = [self.operand(part, True) for part in fence.inside.listed("items")]
            if fence.text == "{}":
                return sequences.among(value, members)
            if len(members) == 2 and fence.text[0] in "([":
                return sequences.between(value, members, fence.text)
        zero, endless = build.number(0, span), tree.Name("inf", span)
        everything = (tree.Unary("-", endless, span), endless)
        match piece.flat() if fence.font in ("double", "bold") else "":
            case "R":
                return sequences.between(value, everything, "()")
            case "R+" | "R{_>0}":
                return build.relation(value, ">", zero)
            case "Z" | "N{_0}" | "Z+" as whole:
                lower = {"Z": everything[0], "Z+": build.number(1, span)}.get(whole, zero)
                return tree.Binary("in", value, tree.Binary("..", lower, endless, span), span)
        raise InputError("cannot read this set: write an interval, or list it as in \\{0, 1, \\ldots\\}", span=span)

    def nucleus(self, box: Box) -> Node:
        """What is neither a name nor a function."""
        span = box.span
        match box.kind:
            case "NUMBER":
                return tree.Number(box.text, span)
            case "DOTS":
                return tree.Name(sequences.DOTS, span)
            case "fence":
                return self._fence(box)
            case "fraction":
                return build.over(self.read(box.parts[1]), self.read(box.parts[2]), span)
            case "binomial":
                return build.call("binomial", span, *map(self.read, box.parts[1:]))
            case "root":
                degree, radicand = map(self.read, box.parts[1:])
                if build.integer(degree) == 2:
                    return build.call("sqrt", span, radicand)
                return tree.Binary("^", radicand, build.over(build.number(1, span), degree, span), span)
            case "matrix":
                return self._matrix(box)
            case "cases":
                return self._cases(box)
        inner = self.read(box.inside)
        varies = any(part[0] in self.vocabulary.samples for part in build.loose(inner) if isinstance(part[0], str))
        if box.parts[0].text != "bar" or not varies:
            raise InputError("an accent goes on one letter, or a bar on an expression in a sample", span=span)
        return build.call("mean", span, inner)

    def _fence(self, box: Box) -> Node:
        if box.inside.kind == "nothing":
            raise InputError("these brackets are empty", span=box.span)
        inner, span = self.read(box.inside), box.span
        several = isinstance(inner, tree.Group) and len(inner.items) > 1 and box.inside.kind == "items"
        match box.text:
            case "||":
                return build.call("det" if all(build.shape(inner, self.vocabulary)) else "abs", span, inner)
            case "‖‖":
                inner = tree.Group((inner,), span)
                return build.call("sqrt", span, build.inner_product(inner, inner, self.vocabulary))
            case "⟨⟩" if not several:
                return tree.Call("E", (inner,), (), True, span)
            case "⟨⟩":
                raise InputError("write an inner product with a transpose", span=span)
            case "⌊⌋" | "⌈⌉":
                return build.call("floor" if box.text == "⌊⌋" else "ceil", span, inner)
            case "{}" if several:
                raise InputError("cannot read a set here", span=span)
            case "(]" | "[)" if not several:
                raise InputError(f"this {box.text[0]} is closed by {box.text[1]}", span=span)
            case "[]" if isinstance(inner, tree.Group) and several:
                return tree.Listing(inner.items, span)
        return inner._replace(span=span) if several else tree.Group((inner,), span)

    def scripted(self, node: Node, scripts: Scripts) -> Node:
        previous = ""
        for script in scripts:
            span, mark = build.across(node.span, script.span), script.text or script.kind
            if mark == previous and mark in ("sup", "!"):
                cause = "a second superscript needs braces" if mark == "sup" else "cannot read a double factorial"
                raise InputError(cause, span=script.span)
            node, previous = self._script(node, script, span), mark
        return node

    def _script(self, node: Node, script: Box, span: Span) -> Node:
        is_power = script.kind == "sup" and script.inside.flat() not in ("T", "t", "-T")
        is_array = not is_power and (any(build.shape(node, self.vocabulary)) or build.has_sample(node, self.vocabulary))
        if isinstance(node, tree.Group) and len(node.items) > 1:
            if script.text in ("T", "'") or script.flat() == "{^T}":  # a column, written as a row
                return tree.Listing(node.items, span)
            raise InputError("cannot read a script on a list", span=script.span)
        match script.text or script.kind:
            case "MARK":
                return node
            case "!":
                return tree.Unary("!", node, span)
            case "T" | "'" if is_array or script.text == "T" or isinstance(node, tree.Listing):
                return tree.Unary("'", node, span)
            case "+" if isinstance(node, tree.Group):
                return build.call("max", span, tree.unbracketed(node), build.number(0, span))
            case "%" if isinstance(node, tree.Number):
                whole, _, decimals = node.text.partition(".")
                return tree.Number(f"{whole[:-2] or 0}.{whole[-2:]:0>2}{decimals}", span)
            case "sup":
                return self._raised(node, script.inside, is_array, span)
            case "sub" if script.inside.flat() == "2" and _is_norm(node):
                return node
            case "sub" if is_array and not script.inside.flat().startswith("-"):
                return tree.Index(node, self.items(script.inside), span)
        what = "subscript" if script.kind == "sub" else f"mark {script.text}"
        raise InputError(f"cannot tell what the {what} means here", span=script.span)

    def _raised(self, base: Node, box: Box, is_array: bool, span: Span) -> Node:
        text = box.flat()
        if is_array and text[-1] not in self.vocabulary.names:
            transposed = tree.Unary("'", base, span)
            return build.power(transposed, build.number(-1, span)) if text == "-T" else transposed
        exponent = self.read(box)
        if isinstance(exponent, tree.Group) and text[0] == "(" and build.atom_text(exponent.items[0]):
            raise InputError(
                "a raised bracket may be a power or a label: drop it, or add a notation line", span=box.span
            )
        if isinstance(base, tree.Call) and _is_norm(base) and text == "2":
            return base.arguments[0]
        return tree.Binary("^", base, exponent, span)

    def _matrix(self, box: Box) -> Node:
        rows = [tree.Listing(tuple(map(self.read, row.parts)), row.span) for row in box.parts[1:-1]]
        if len({len(row.items) for row in rows}) > 1:
            raise InputError("the rows of this matrix differ in length", span=box.span)
        matrix = tree.Listing(tuple(row.items[0] if len(row.items) == 1 else row for row in rows), box.span)
        if [len(row.items) for row in rows] == [1, 1]:
            self.columns.add(box.span)
        return build.call("det", box.span, matrix) if box.parts[0].text else matrix

    def _cases(self, box: Box) -> Node:
        """Where no row applies, the value is 0, as it is for a density."""
        rows = box.parts[1:-1]
        values = [self.read(row.parts[0]) for row in rows]
        for row in rows[:-1]:
            if row.parts[1].kind == "OTHERWISE":
                raise InputError("only the last case can be 'otherwise'", span=row.span)
        conditions = [
            build.joined("and", self.items(row.parts[1], as_conditions=True))
            for row in rows
            if row.parts[1].kind != "OTHERWISE"
        ]
        if len(conditions) == len(values) == 2 and _are_opposite(*conditions):
            conditions.pop()
        result = values.pop() if len(values) > len(conditions) else build.number(0, box.span)
        for value, condition in reversed(list(zip(values, conditions, strict=True))):
            result = tree.Choice(value, condition, result, box.span)
        return tree.Group((result,), box.span)


def _is_norm(node: Node) -> bool:
    return isinstance(node, tree.Call) and node.name == "sqrt" and node.span == node.arguments[0].span


def _are_opposite(first: Node, second: Node) -> bool:
    if not (isinstance(first, tree.Compare) and isinstance(second, tree.Compare) and len(first.operators) == 1):
        return False
    opposite = _OPPOSITE.get(first.operators[0], "")
    forms = [(first.operands, (opposite,)), (first.operands[::-1], (opposite.translate(_MIRRORED),))]
    return tree.form(second[:2]) in map(tree.form, forms)
