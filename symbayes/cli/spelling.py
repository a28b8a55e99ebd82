"""ASCII for the characters that a terminal cannot show."""

import re
import unicodedata

_RAISED = re.compile("[⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹ⁿⁱ]+")
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
_SIGNS = {
    **{"∝": "propto", "≈": "approx", "∼": "~", "≤": "<=", "≥": ">=", "≠": "!=", "∈": "in", "→": "->", "⇒": "=>"},
    **{"−": "-", "–": "-", "·": "*", "×": "*", "±": "+-", "√": "sqrt", "∞": "inf", "∂": "d", "′": "'", "ᵀ": "'"},
    **{"∫": "integral", "∑": "sum", "∏": "prod", "─": "-", "◀": "<--", "’": "'", "“": '"', "”": '"', "λ": "lambda"},
    **{"\u0302": "_hat", "\u0303": "_tilde", "\u0304": "_bar"},
}


def spelled(text: str) -> str:
    text = _RAISED.sub(lambda raised: f"^{raised[0]}" if len(raised[0]) == 1 else f"^({raised[0]})", text)
    return "".join(_character(character) for character in text)


def _character(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if greek := _GREEK.fullmatch(unicodedata.name(character, "")):
        return greek[2].lower() if greek[1] == "SMALL" else greek[2].capitalize()
    plain = unicodedata.normalize("NFKC", character)
    if plain == character:
        return character.encode("ascii", "backslashreplace").decode()
    return ("_" if "<sub>" in unicodedata.decomposition(character) else "") + spelled(plain)
