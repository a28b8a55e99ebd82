"""Text that stays text in LaTeX and Markdown."""

import re

_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "%&_#${}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "\N{NO-BREAK SPACE}": "~",
        **{chr(code): " " for code in (*range(32), 127)},
    }
)
_LIGATURES = re.compile(r"(?<=-)(?=-)|(?<=,)(?=,)|(?<=')(?=')")


def latex_text(text: str) -> str:
    """LaTeX that prints these characters in text mode. Characters beyond ASCII are left to the TeX engine."""
    return _LIGATURES.sub("{}", text.translate(_ESCAPES))


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&$|#~]", r"\\\g<0>", text)


def without_bars(latex: str) -> str:
    """Maths for a Markdown table, where a bar would end the cell."""
    return latex.replace(r"\|", r"\Vert ").replace("|", r"\vert ")
