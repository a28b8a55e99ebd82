"""Working, laid out as paragraphs, displays and tables."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, S

from symbayes.algebra.nodes import Label, symbols_of
from symbayes.algebra.written import Decimal
from symbayes.errors import SymbayesError
from symbayes.model import working as model
from symbayes.model.working import Chain, Grid, Proviso, Sentence, Working
from symbayes.outcome import Block, Display, Math, Paragraph, Prose, StepText, Table
from symbayes.render.formulas.ink import RELATIONS, Ink
from symbayes.render.printer import Printer, sentence_parts
from symbayes.render.terminal import prose_text
from symbayes.render.working.displays import beside, display
from symbayes.render.working.links import (
    Link,
    PrintedChain,
    printed_chain,
    printed_link,
    shortened,
    with_fraction_boxed,
)
from symbayes.render.working.measure import width
from symbayes.render.working.remarks import definitions, glossary

_AFTER_COMMA = {"and", "as", "because", "but", "provided", "since", "so", "that", "where", "which", "whose", "with"}
_LONGEST_IN_TEXT = 52  # characters of a chain
_LONGEST_CELL = 9  # characters of an exact number


def lay_out(working: Working, printer: Printer) -> tuple[Block, ...]:
    detail = printer.settings.detail
    shorten = {"answer": _results, "brief": _without_asides}.get(detail)
    source = shorten(working.blocks) if shorten else working.blocks
    if detail == "answer":
        source = [part for block in source for part in _with_definitions(block, working)]
    elif detail == "full" and not working.lead_in_is_open:
        source = [*source, *(it for it in glossary(working, printer.notation) if working.is_new(it.template))]
    blocks: list[Block] = []
    for block, following in zip(source, (*source[1:], None), strict=False):
        if isinstance(block, Sentence):
            _add_sentence(blocks, block, printer)
        elif isinstance(block, Chain):
            chain = printed_chain(block, printer)
            chain = chain if detail == "full" else shortened(chain, keep_first=detail == "brief")
            stop = _punctuation(following) if detail != "answer" else ""
            if block.is_aside and (short := _in_text(chain)):
                _add_to_text(blocks, short, "" if following == Sentence("and") else stop)
            else:
                _add_display(
                    blocks, display(with_fraction_boxed(chain), printer.settings.width, stop), printer.settings.width
                )
        elif isinstance(block, Grid):
            blocks.append(_table(block, printer))
        else:
            blocks.append(block)  # a figure, already plain data
    return tuple(blocks)


def _with_definitions(block: model.Block, working: Working) -> list[model.Block]:
    return [block, *definitions(block, working)] if isinstance(block, Chain) else [block]


def _in_text(chain: PrintedChain) -> Math | None:
    """None unless it is short and plain enough to be read within a sentence."""
    whole = chain.in_one_row
    is_plain = not (chain.boxed or any(link.reason for link in chain.links) or whole.latex.count(r"\frac") > 2)
    is_flat = not any(sign in whole.latex for sign in (r"\int", r"\begin"))
    return whole.math if is_plain and is_flat and len(whole.text) <= _LONGEST_IN_TEXT else None


def _add_to_text(blocks: list[Block], formula: Math, stop: str) -> None:
    if blocks and isinstance(last := blocks[-1], Paragraph):
        blocks[-1] = Paragraph(_merged((*last.prose, " ", formula, stop)))
    else:
        blocks.append(Paragraph(_merged((formula, stop))))


def _add_display(blocks: list[Block], shown: Display, page_width: float) -> None:
    """Short equations that belong together share a line."""
    word = next((word for word in ("and", "where") if blocks[-1:] == [Paragraph((word,))]), "")
    earlier = blocks[-2:-1] if word else blocks[-1:]
    if earlier and isinstance(earlier[0], Display) and (both := beside(earlier[0], word, shown, page_width)):
        blocks[-2 if word else -1 :] = [both]
    else:
        blocks.append(shown)


def _add_sentence(blocks: list[Block], sentence: Sentence, printer: Printer) -> None:
    """Adds it to the last paragraph. A formula that is too large for running text is displayed."""
    parts = list(sentence_parts(sentence))
    space = "" if sentence.template[:1] in ",;.:" else " "
    while parts:
        part = parts.pop(0)
        shown = part if isinstance(part, str) else printer.in_line(part)
        if not isinstance(shown, str) and _is_too_large(shown, printer.settings.width):
            after = parts.pop(0) if parts and isinstance(parts[0], str) else ""
            stop = after[:1] if after[:1] in ",;." else ""
            blocks.append(display(PrintedChain(printer.ink(part), [], False, False), printer.settings.width, stop))
            parts[:0] = filter(None, [after.removeprefix(stop).lstrip()])
        elif blocks and isinstance(last := blocks[-1], Paragraph):
            blocks[-1] = Paragraph(_merged((*last.prose, space, shown)))
        else:
            blocks.append(Paragraph((shown,)))
        space = ""


def _is_too_large(formula: Math, page_width: float) -> bool:
    if r"\begin{cases}" in formula.latex or r"\begin{pmatrix}" in formula.latex and len(formula.text) > 40:
        return True
    fractions = formula.latex.count(r"\frac")
    if not fractions and r"\sqrt" not in formula.latex:
        return False
    return width(formula.latex, False) > page_width / (4 if fractions > 2 else 2)


def step_texts(working: Working, printer: Printer) -> tuple[StepText, ...]:
    """Every step as a whole statement. One with no reason of its own has the words that led to it."""
    steps = []
    sentences: list[str] = []
    lead = "by definition"
    for block in working.blocks:
        if isinstance(block, Sentence):
            sentences.append(prose_text(printer.prose(block)))
            continue
        lead, sentences = _as_reason(sentences) or lead, []
        if isinstance(block, Chain):
            chain = printed_chain(block, printer)
            lefts = (chain.start, *(link.right for link in chain.links))
            steps += [_step_text(left, link, lead) for left, link in zip(lefts, chain.links, strict=False)]
            steps += [] if chain.links else [StepText(chain.start.latex, lead)]
        elif isinstance(block, Grid):
            steps += [_step_text(printer.ink(step.left), printed_link(step, printer), lead) for step in block.claims]
    return tuple(steps)


def _as_reason(sentences: list[str]) -> str:
    """A paragraph without the closing "Hence" or "For x > 0," that only leads on to a display."""
    is_link = sentences and not sentences[-1].endswith((".", ":"))
    if is_link and (" " not in sentences[-1] or len(sentences) > 1 and sentences[-2].endswith(".")):
        sentences = sentences[:-1]
    return " ".join(sentences).rstrip(".,:")


def _step_text(left: Ink, link: Link, lead: str) -> StepText:
    reason = prose_text(link.reason) or link.evident or lead
    return StepText(f"{left.latex} {RELATIONS[link.relation].latex} {link.right.latex}", reason)


def _results(blocks: list[model.Block]) -> Sequence[model.Block]:
    """The boxed chains and their conditions; failing those the last table, or else the last block."""
    if results := list(filter(_is_result, blocks)):
        return [*results, *filter(_is_proviso, blocks[blocks.index(results[-1]) :])]
    return [block for block in blocks if isinstance(block, Grid)][-1:] or blocks[-1:]


def _without_asides(blocks: list[model.Block]) -> Sequence[model.Block]:
    """Algebra that goes on after the result is a remark on it."""
    end = max((place + 1 for place, block in enumerate(blocks) if _is_result(block)), default=len(blocks))
    if not any(isinstance(block, Chain) for block in blocks[end:]):
        return blocks
    return [*blocks[:end], *filter(_is_proviso, blocks[end:])]


def _is_result(block: model.Block) -> bool:
    return isinstance(block, Chain) and any(step.boxed for step in block.steps)


def _is_proviso(block: model.Block) -> bool:
    return isinstance(block, Proviso)


def _punctuation(following: model.Block | None) -> str:
    if isinstance(following, Chain):
        return ","
    if not isinstance(following, Sentence) or not following.template[:1].islower():
        return "."
    return "," if following.template.split()[0].rstrip(",") in _AFTER_COMMA else ""


def _merged(prose: Prose) -> Prose:
    parts: list[str | Math] = []
    for part in prose:
        if parts and isinstance(part, str) and isinstance(parts[-1], str):
            parts[-1] += part
        elif part:
            parts.append(part)
    return tuple(parts)


def _table(grid: Grid, printer: Printer) -> Table:
    first, *others = zip(*grid.rows, strict=True)
    is_exact = all(_is_exact(cells, printer, is_worked=len(others) > 2) for cells in others)
    shown = (
        [printer.in_line(cell).text for cells in others for cell in cells if cell is not None and cell.is_number]
        if is_exact
        else []
    )
    is_exact = is_exact and not (any("/" in text for text in shown) and any("." in text for text in shown))
    columns = [
        _column(first, _is_exact(first, printer), printer),
        *(_column(cells, is_exact, printer) for cells in others),
    ]
    if not is_exact and len(others) > 2 and _are_simple_fractions(others[-1], printer):
        columns[-1] = [_with_decimal(cell, printer) for cell in others[-1]]
    return Table(tuple(map(printer.prose, grid.header)), tuple(zip(*columns, strict=True)))


def _are_simple_fractions(cells: tuple[Expr | None, ...], printer: Printer) -> bool:
    """Of a last column that adds up to 1. Later working quotes such probabilities as fractions."""
    are_simple = cells[-1] is S.One and all(cell is not None and cell.is_Rational and cell.q <= 40 for cell in cells)
    return are_simple and any(cell is not None and "/" in printer.in_line(cell).text for cell in cells)


def _with_decimal(cell: Expr, printer: Printer) -> Prose:
    exact, (_, is_exact) = printer.in_line(cell), printer.decimals(cell)
    if "/" not in exact.text or is_exact:
        return (_rounded(cell, printer),)
    return (Math(rf"{exact.latex} \approx {(near := _rounded(cell, printer)).latex}", f"{exact.text} ≈ {near.text}"),)


def _is_exact(cells: tuple[Expr | None, ...], printer: Printer, is_worked: bool = False) -> bool:
    """If all is short, and the fractions are alike; or just simple, where one column is worked out from others."""
    filled = [(cell, printer.in_line(cell)) for cell in cells if cell is not None]
    denominators = {cell.q for cell, shown in filled if cell.is_Rational and "/" in shown.text}
    is_alike = len(denominators) < 2 or len(denominators) < 5 and max(denominators) <= (40 if is_worked else 4)
    return is_alike and all(_is_short(cell, shown, printer) for cell, shown in filled)


def _column(cells: tuple[Expr | None, ...], is_exact: bool, printer: Printer) -> list[Prose]:
    return [() if cell is None else (printer.in_line(cell) if is_exact else _rounded(cell, printer),) for cell in cells]


def _is_short(cell: Expr, shown: Math, printer: Printer) -> bool:
    if cell.is_Rational:
        return len(shown.text.lstrip("-0.")) <= min(_LONGEST_CELL, printer.settings.digits + 2)
    return not symbols_of(cell) <= printer.notation.values.keys() or not cell.args or isinstance(cell, Label | Decimal)


def _rounded(cell: Expr, printer: Printer) -> Math:
    shown = printer.in_line(cell)
    try:
        return printer.rounded(cell) if cell.args or cell.is_Number else shown
    except SymbayesError:
        return shown
