"""Text that stays text in LaTeX."""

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
