"""Reads `$...$` into the same written tree as the plain notation, or names what it cannot read.

`tokens` expands macros, `lexer` and `punctuation` make the grammar's terminals, `layout` parses them, and `meaning`
turns the layout into the tree with the help of the model's vocabulary.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.notation.latex import commands, layout, letters, sequences
from symbayes.notation.latex.layout import Box
from symbayes.notation.latex.lexer import Lexer
from symbayes.notation.latex.meaning import Reader
from symbayes.notation.latex.punctuation import punctuated
from symbayes.notation.latex.tokens import nested_tokens
from symbayes.notation.limits import limit_depth, too_deep
from symbayes.notation.tree import Node
from symbayes.notation.vocabulary import Macro, Vocabulary

__all__ = ["laid_out", "read_latex", "read_latex_with_ranges"]

_VARIABLES = frozenset("ACJKMQRSUVWXYZ")  # the other capitals are functions and families


def read_latex(node: tree.Latex, vocabulary: Vocabulary, distribution: bool = False) -> Node:
    """`distribution` says that the formula stands after a `~`, where `t_\\nu` and `\\Gamma(a, b)` are families."""
    formula, ranges = read_latex_with_ranges(node, vocabulary, distribution)
    if ranges:
        raise InputError("a condition cannot follow the formula here; state it with assume", span=ranges[0].span)
    return formula


def read_latex_with_ranges(
    node: tree.Latex, vocabulary: Vocabulary, distribution: bool = False
) -> tuple[Node, tuple[Node, ...]]:
    """The formula, and the conditions that follow it, as in `p(x) = e^{-x}, \\quad x > 0`."""
    vocabulary = _for_reading(vocabulary)
    try:
        claim, stated = laid_out(node.source, node.span[0] + 1, vocabulary.names, vocabulary.macros).parts
        reader = _reader(vocabulary)
        claim, trailing = _cut_at_comma(claim, distribution)
        for _ in range(2):  # one range may end at another's index, as `n_j` does
            ranges = tuple(found for box in (trailing, stated) for found in _ranges(reader, box, box is stated))
            reader.indices = _indices(ranges) - frozenset(vocabulary.random)
        formula = reader.law(claim) if distribution else reader.operand(claim, may_be_label=True)
    except RecursionError:
        raise too_deep(node.span) from None
    limit_depth([formula, *ranges])
    for part in (found for top in (formula, *ranges) for found in tree.walk(top)):
        if sequences.is_dots(part):
            raise sequences.unreadable_dots(part.span)
    return formula, ranges


def _for_reading(vocabulary: Vocabulary) -> Vocabulary:
    """A declared square lends its root a name; and a model that only calls `Gamma` or `log` has not taken it."""
    names, random = (
        frozenset(name.removesuffix("^2") for name in some) for some in (vocabulary.names, vocabulary.random)
    )
    called = {
        "Gamma",
        "Phi",
        *(text for kind, text in commands.TERMINALS.values() if kind == "WORD"),
        *commands.OPERATORS,
    }
    taken = {*random, *vocabulary.samples, *vocabulary.vectors, *vocabulary.matrices, *vocabulary.functions}
    return vocabulary._replace(names=names - called | taken, random=random)


def laid_out(source: str, offset: int, names: Collection[str], macros: Mapping[str, Macro]) -> Box:
    lexer = Lexer(names)
    lexer.level(nested_tokens(source, offset, macros))
    return layout.parse(punctuated(lexer.terminals, names), offset + len(source.rstrip()))


def _reader(vocabulary: Vocabulary) -> Reader:
    spellings: dict[letters.Spelling, str] = {}
    phrases: dict[tuple[str, ...], str] = {}
    names = sorted(vocabulary.names)
    for rank in range(5):  # a name's likelier spellings take precedence over another's less likely ones
        for name in names:
            for spelling in letters.spellings_of(name)[rank : rank + 1]:
                if not spelling.raised or spelling._replace(raised="") not in spellings:
                    spellings.setdefault(spelling, name)
    for spelling, name in list(spellings.items()):  # an undeclared capital is the variable of the small letter
        capital = spelling.stem.upper()
        if name in vocabulary.random and capital in _VARIABLES and not any(other[0] == capital for other in names):
            spellings.setdefault(spelling._replace(stem=capital), name)
    for name, source in vocabulary.spellings.items():
        try:
            written = laid_out(source, 0, (), vocabulary.macros).parts[0]
        except InputError:
            continue  # it can be printed, and is an error only where a formula uses it
        piece = written.sole_piece()
        if declared := piece and letters.declared_spelling(piece):
            spellings[declared] = name.removesuffix("^2")
            spellings.setdefault(declared._replace(font=""), spellings[declared])
        elif written.kind == "run":
            phrases[tuple(part.flat() for part in written.parts)] = name
    return Reader(vocabulary, spellings, phrases, dict(_family_signs(vocabulary)))


def _family_signs(vocabulary: Vocabulary) -> Iterator[tuple[tuple[str, str], str]]:
    """Each word and font. Normal comes after MVNormal, and so wins a shared sign: it is read as either."""
    for family, source in sorted(vocabulary.families.items()):
        with suppress(InputError):
            piece = laid_out(source, 0, (), vocabulary.macros).parts[0].sole_piece()
            if piece and not piece.scripts:
                yield (piece.nucleus.text, piece.nucleus.font), family


def _cut_at_comma(claim: Box, distribution: bool) -> tuple[Box, Box]:
    """What follows a claim after a comma is its range."""
    last = claim.parts[2] if claim.kind == "distributed" else claim
    is_claim = (
        claim.kind == "distributed" or distribution or last.kind == "items" and last.parts[0].kind == "comparison"
    )
    if last.kind != "items" or not is_claim:
        return claim, Box("nothing", "", claim.span)
    first, *rest = last.parts
    claim = claim._replace(parts=(*claim.parts[:2], first)) if claim.kind == "distributed" else first
    return claim, last._replace(parts=tuple(rest))


def _ranges(reader: Reader, box: Box, is_stated: bool) -> tuple[Node, ...]:
    ranges = tuple(map(tree.unbracketed, reader.items(box, as_conditions=True)))
    ranges = tuple(part for found in ranges for part in (found.items if isinstance(found, tree.Group) else (found,)))
    for found in ranges:
        if isinstance(found, tree.Compare) and {"=", "≈", "∝"} & set(found.operators):
            if not (is_stated and found.operators == ("=",) and isinstance(found.operands[1], tree.Number)):
                cause = "this is a second formula: check it by itself, or make it a let or given line"
                raise InputError(cause, span=found.span)
        elif not sequences.is_condition(found):
            raise InputError("expected a condition, such as x > 0, after the formula", span=found.span)
    return ranges


def _indices(ranges: tuple[Node, ...]) -> frozenset[str]:
    counted = (part.left for part in ranges if isinstance(part, tree.Binary))
    return frozenset(node.name for node in counted if isinstance(node, tree.Name))
