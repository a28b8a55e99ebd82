"""Text in any script, for TeX: what pdfTeX can print, and what needs a Unicode engine."""

import re
from unicodedata import normalize

from symbayes.publish.formats.maths import symbol_commands
from symbayes.render.escape import latex_text

# What LaTeX's T1 and TS1 encodings cover.
_BEYOND_PDFTEX = re.compile("[^\x00-\x7f\xa0-\u017eȘșȚț‐‑‒–—‘’‚“”„†‡•…‰‹›€™№ﬀ-ﬄ]|[ĦħĸĿŀŉŦŧ]")
_CJK = re.compile("[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003134f]+")
_GREEK_WORD = re.compile("[\u0370-\u03ff\u1f00-\u1fff]{2}")
_LONG_WORD = re.compile(r"[!-~]{28,}")
_OTHER_SIGNS = {
    "−": r"\ensuremath{-}",
    "\u2009": r"\,",
    "\u202f": r"\,",
    "\u2028": " ",
    "\u2029": " ",
    "\u200b": "",
    "\ufeff": "",
    **{sign: rf"\textsubscript{{{normalize('NFKC', sign)}}}" for sign in "₀₁₂₃₄₅₆₇₈₉ᵢₙ"},
    **{sign: rf"\textsuperscript{{{normalize('NFKC', sign)}}}" for sign in "⁰⁴⁵⁶⁷⁸⁹ⁿ"},
    "⁻": r"\textsuperscript{\ensuremath{-}}",
}


def typed_text(text: str) -> str:
    """Mathematical signs and lone Greek letters are set as maths, so that they alone never call for XeLaTeX."""
    words = _LONG_WORD.sub(lambda word: re.sub(r"[^/._&-]{12}|[/._&-]+", "\\g<0>\ufdd1", word[0]), text)
    latex = latex_text(normalize("NFC", words)).replace("\ufdd1", r"\allowbreak{}")
    if latex.isascii():
        return latex
    is_greek = _GREEK_WORD.search(latex) is not None
    return _BEYOND_PDFTEX.sub(lambda found: _sign(found[0], is_greek), latex)


def with_cjk_font(latex: str) -> str:
    return latex if latex.isascii() else _CJK.sub(r"\\cjk{\g<0>}", latex)


def beyond_pdftex(tex: str) -> str | None:
    """The first character that needs a Unicode engine."""
    found = None if tex.isascii() else _BEYOND_PDFTEX.search(re.sub(r"(?<!\\)%.*", "", tex))
    return found[0] if found else None


def cjk_fonts(tex: str) -> tuple[str, ...]:
    """The fonts to try for this text's Chinese, Japanese or Korean: Linux's, macOS's, then Windows's."""
    if tex.isascii() or not _CJK.search(tex):
        return ()
    if re.search("[\uac00-\ud7af]", tex):
        return "Noto Serif CJK KR", "Noto Sans CJK KR", "AppleMyungjo", "Malgun Gothic"
    if re.search("[\u3040-\u30ff]", tex):
        return "Noto Serif CJK JP", "Noto Sans CJK JP", "Hiragino Mincho ProN", "Yu Gothic"
    return "Noto Serif CJK SC", "Noto Sans CJK SC", "Songti SC", "SimSun"


def _sign(character: str, is_greek: bool) -> str:
    if character in _OTHER_SIGNS:
        return _OTHER_SIGNS[character]
    command = symbol_commands().get(character)
    is_letter = is_greek and _GREEK_WORD.match(character * 2)
    return f"\\ensuremath{{{command}}}" if command and not is_letter else character
