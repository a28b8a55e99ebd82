"""Rules for the nodes of matrix algebra. They are looked up only when a formula has one."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, S, Tuple

from symbayes.algebra import written
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.concrete import entries_of, is_concrete, scaled
from symbayes.algebra.moments import meaning_of
from symbayes.algebra.nodes import At, Element, contains
from symbayes.algebra.samples import Total
from symbayes.outcome import Math
from symbayes.render.formulas import ink
from symbayes.render.formulas.arithmetic import raised, subscripts
from symbayes.render.formulas.ink import ATOM, OPEN, SLASH, Ink, at_least
from symbayes.render.formulas.names import name_ink
from symbayes.render.formulas.nodes import Dots
from symbayes.render.formulas.ordering import is_negative
from symbayes.render.formulas.pen import Pen, Rule

_MOST_LISTED = 3
_SUCH_THAT = ink.operator(":", ":")


def _signed(term: Expr) -> Expr:
    """A product in written form, with its sign outside."""
    if not isinstance(term, nodes.ArrayProduct):
        return term
    coefficient, *chain = term.args
    negative = is_negative(coefficient)
    coefficient = -coefficient if negative else coefficient
    top, bottom = coefficient.as_numer_denom() if not coefficient.is_Add else (coefficient, S.One)
    is_one_symbol = len(chain) == 1 and (chain[0].is_symbol or isinstance(chain[0], nodes.ArraySum | written.Named))
    if bottom != 1 and not bottom.is_Number and top == 1 and is_one_symbol:
        product = written.Fraction(chain[0], bottom)
    else:
        product = written.Factors(coefficient, *chain)
    return written.Negated(product) if negative else product


def _subtracted(term: Expr) -> Expr:
    """`x - [0, 1]`, not `x + [0, -1]`."""
    cells = entries_of(term) if is_concrete(term) else ()
    if is_negative(next((cell for cell in cells if cell != 0), S.One)):
        return written.Negated(scaled(S.NegativeOne, term))
    return _signed(term)


def _sum(pen: Pen, node: nodes.ArraySum) -> Ink:
    if sizes := [term.args[1] for term in node.args if isinstance(term, nodes.Entrywise) and term.args[0] != 1]:
        return _listed(pen, node.args, sizes[0])
    first, *others = node.args
    terms = sorted([_signed(first), *map(_subtracted, others)], key=lambda term: isinstance(term, written.Negated))
    return pen.write(written.Terms(*terms))


def _entry(pen: Pen, node: nodes.Entry) -> Ink:
    whole, index = node.whole, ink.joined([pen.small(position) for position in node.args[1:]], ink.TIGHT_COMMA)
    if pen.is_filled(whole):
        return pen.write(written.substitute(node, pen.values or {}))
    if isinstance(whole, At) and not meaning_of(whole):
        places = [pen.small(place) for place in (*whole.indices, *node.args[1:])]
        return name_ink(whole.owner, pen.notation, subscripts(places))
    is_name = whole.is_symbol and not meaning_of(whole) or isinstance(whole, written.Named) and len(whole.args) == 2
    member = pen.index_of(whole) if isinstance(whole, Element) else ""
    shown = name_ink(whole.name, pen.notation) if is_name else pen.write(whole)
    if not is_name or "_" in shown.latex or shown.level < ATOM:
        shown, member = ink.bracketed(pen.write(whole)) if not shown.latex.endswith("pmatrix}") else shown, ""
    lowered = Math("_" + ink.group(member + index.latex), ink.subscript(member + index.text))
    return ink.affixed(ink.NOTHING, shown, lowered)


def _over_entries(latex: str, text: str) -> Rule:
    def rule(pen: Pen, node: Expr) -> Ink:
        body, index = pen.write(node.args[0]), _position(pen, nodes.J).latex
        limits = f"_{index}" if pen.inline else f"_{{{index}=1}}^{ink.group(pen.small(node.args[1]).latex)}"
        shown = ink.affixed(Math(f"{latex}{limits} ", text + " "), at_least(body, SLASH), level=OPEN)
        return shown._replace(tall=body.tall or not pen.inline)

    return rule


def _position(pen: Pen, node: Expr) -> Ink:
    taken = {*pen.notation.order, *pen.notation.free_letters}
    return name_ink(next((letter for letter in "jlrc" if letter not in taken), "j"), pen.notation)


def _entrywise(pen: Pen, node: nodes.Entrywise) -> Ink:
    body, size = node.args
    if body == 1:
        return Ink(r"\mathbf{1}", "𝟏")
    return _listed(pen, [node], size)


def _listed(pen: Pen, terms: Sequence[Expr], size: Expr) -> Ink:
    """A sum of vectors by its entries, as in `(α₁ + n₁, …, α_K + n_K)`."""

    def entry(term: Expr, at: Expr) -> Expr:
        if isinstance(term, nodes.Entrywise):
            return written.rewritten(term.args[0], {nodes.J: at})
        return nodes.Entry(term, at).reduced()

    places = [S(k + 1) for k in range(size)] if size.is_Integer and size <= _MOST_LISTED else [S.One, size]
    rows = ([part for term in terms if (part := entry(term, at)) != 0] for at in places)
    entries = [written.Terms.of(sorted(row, key=is_negative)) for row in rows]
    return pen.write(Tuple(*entries) if len(places) == size else Tuple(entries[0], Dots(), entries[-1]))


def _identity(pen: Pen, node: nodes.Identity) -> Ink:
    if node.args[0] == nodes.ANY_SIZE:
        return Ink("I", "I")
    size = pen.small(node.args[0])
    return Ink("I_" + ink.group(size.latex), "I" + ink.subscript(size.text))


def _trace(pen: Pen, node: nodes.Trace) -> Ink:
    inner = pen if contains(node, Total) else pen._replace(inline=True)
    return ink.applied(ink.upright("tr"), [inner.write(node.args[0])])


def _integral(pen: Pen, node: nodes.VolumeIntegral) -> Ink:
    variable = pen.unfilled().write(node.args[1])
    differential = Math(rf" \,\mathrm{{d}}{variable.latex}", f" d{variable.text}")
    shown = ink.affixed(Math(r"\int ", "∫ "), at_least(pen.write(node.args[0]), SLASH), differential, OPEN)
    return shown._replace(tall=not pen.inline)


def _region(pen: Pen, node: nodes.Region) -> Ink:
    condition, variable = node.args
    return ink.bracketed(ink.joined([pen.write(variable), pen.write(condition)], _SUCH_THAT), "{")


RULES: dict[type, Rule] = {
    nodes.ArraySum: _sum,
    nodes.ArrayProduct: lambda pen, node: pen.write(_signed(node)),
    nodes.Inner: lambda pen, node: pen.write(written.Factors(*node.args)),
    nodes.Inverse: lambda pen, node: raised(pen.write(node.args[0]), pen.small(S.NegativeOne)),
    nodes.Transpose: lambda pen, node: pen.write(written.Transposed(node.args[0])),
    nodes.Identity: _identity,
    nodes.Zero: lambda pen, node: Ink("0", "0"),
    nodes.Diagonal: lambda pen, node: ink.applied(ink.upright("diag"), [pen.write(node.args[0])]),
    nodes.Det: lambda pen, node: ink.applied(Math(r"\det", "det"), [pen.write(node.args[0])]),
    nodes.Trace: _trace,
    nodes.Entry: _entry,
    nodes.Position: _position,
    nodes.EntrySum: _over_entries(r"\sum", "Σ"),
    nodes.EntryProduct: _over_entries(r"\prod", "Π"),
    nodes.Entrywise: _entrywise,
    nodes.Short: lambda pen, node: pen.write(node.args[0]),
    nodes.VolumeIntegral: _integral,
    nodes.Region: _region,
}
