"""An outcome as Markdown with maths, which Jupyter, VS Code and Colab all typeset."""

from symbayes.outcome import Block, Display, Outcome, Paragraph, Prose, Table
from symbayes.render.escape import markdown_text, without_bars
from symbayes.render.latex_blocks import display_latex


def as_markdown(outcome: Outcome) -> str:
    """Figures are left out."""
    parts = [_prose(outcome.question), *map(_block, outcome.blocks)]
    if not outcome.blocks and (answer := outcome.full_answer):
        parts.append(_display(rf"\boxed{{{answer.latex}}}"))
    return "\n\n".join(filter(None, parts)).replace(r"\allowbreak", "")


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _prose(block.prose)
    if isinstance(block, Display):
        return _display(display_latex(block, "aligned", ""))
    if isinstance(block, Table):
        header, *rows = ([_cell(cell) for cell in row] for row in (block.header, *block.rows))
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, [":-:"] * len(header), *rows))
    return ""


def _display(latex: str) -> str:
    return f"$${' '.join(latex.splitlines())}$$"


def _prose(prose: Prose) -> str:
    return "".join(markdown_text(part) if isinstance(part, str) else f"${part.latex.strip()}$" for part in prose)


def _cell(prose: Prose) -> str:
    parts = (part if isinstance(part, str) else part._replace(latex=without_bars(part.latex)) for part in prose)
    return _prose(tuple(parts))
