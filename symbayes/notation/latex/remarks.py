"""Words set apart at the end of a row, as in `&& \\text{by Bayes' theorem}`, which are no part of the formula."""

import re
from itertools import dropwhile

from symbayes.notation.latex import commands
from symbayes.notation.latex.tokens import Token

_BEFORE = frozenset((" ", "(", "[", "\\,", *commands.SILENT, *commands.SIZES))
_AFTER_FUNCTION = frozenset(("(", "[", "\\{", "\\left", "\\!", "_", "^", *commands.SIZES))
_BRINGS_CONDITION = re.compile(
    r"\b(for( all)?|if|when|unless|given|as long as|that"
    r"|at|case|except|suppose|supposing|assume|times|plus|minus)$"
)


def is_remark(tokens: list[Token], in_margin: bool) -> bool:
    """Of the tokens after a gap. Words that bring a condition are no remark: without it the claim would be another."""
    if tokens[0].text in ("{", "\\left") and tokens[0].held:
        return is_remark(list(tokens[0].held), in_margin)
    ahead = [token for token in dropwhile(lambda token: token.text in _BEFORE, tokens) if token.text != " "]
    if ahead and ahead[0].text in ("\\color", "\\textcolor"):
        return bool(ahead[2:]) and is_remark(ahead[2:], in_margin)
    if len(ahead) < 2 or commands.FONTS.get(ahead[0].text) != "text":
        return bool(ahead) and ahead[0].text in ("\\because", "\\eqref")
    words = ahead[1].spelled().replace("\\,", " ")
    if re.fullmatch(r"[\w-]+", words) and ahead[2:] and ahead[2].text in _AFTER_FUNCTION:
        return False
    phrase = words.partition("\\(")[0].strip(" ,(").lower()
    if any(token.text in ("\\to", "\\rightarrow") for token in ahead) and not in_margin:
        return False  # as n → ∞
    return phrase not in commands.CONNECTIVES and (in_margin or not _BRINGS_CONDITION.search(phrase))
