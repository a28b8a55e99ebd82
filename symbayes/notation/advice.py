"""What to say when a statement in the plain notation cannot be parsed."""

import re
import unicodedata

from symbayes.errors import InputError, suggestion
from symbayes.notation.tree import KEYWORDS

# What stands where the parser stopped, and the right form.
_FORMS = (
    (r"=<|=>", "write <= or >="),
    (r"<>|~=|=/=|/=", "write != for 'is not equal to'"),
    (r"<-|:=", "a definition is written `let name = ...`, and a value `given name = ...`"),
    (r"->|→", "a limit is written limit(EXPR, n, inf)"),
    (r"%[*o]%|@", "a space or * multiplies, matrices too"),
    (r"\d ?%", "write a share as a decimal, such as 0.95"),
    (r"%|//", "a comment starts with #"),
    (r"[{}]", "use round brackets to group, as in x^(a - 1), and square ones for a list; LaTeX goes between $ signs"),
    (r"\\", "LaTeX goes between $ signs; outside them write names in full, such as theta"),
    (r";", "conditions follow a bar, as in E[theta | y], and commas separate arguments"),
    (r"√", "write sqrt(...)"),
    (r"∑", "write sum(x)"),
    (r"∏", "write prod(x)"),
    (r"∫", "write integral(EXPR, theta, lo, hi)"),
    (r"&+|∧", "write `and`"),
    (r"\|\||∨", "write `or`"),
    (r"\|.+\|", "write abs(x) for an absolute value; a subject has one bar"),
    (r"\+/?-|±", "a tolerance follows ≈, as in ≈ 0.42 +- 0.01"),
    (r"\d\.(?![\d.])", "a decimal point needs a digit after it, and a statement ends with no full stop"),
    (r"\w\.[^\W\d]", "a name is made of letters, digits and _"),
    (r"\.\s*$", "a statement ends with no full stop"),
    (r"[=(\[,]\s*'[^']*'", 'a label or file name goes in double quotes, as in "A"'),
    (r"[\u0302-\u0304]", "write an accent in the name, as in theta_hat, y_tilde or x_bar"),
    (r"~.*~", "write one `~` on each line"),
    (r"\bif\b(?!.*\belse\b).*$", "write A if CONDITION else B"),
)


def parse_error(text: str, start: int, end: int) -> InputError:
    """For the text from `start` to `end`, which cannot stand there; at the text's end, something is missing."""
    shown = text[start:end]
    code = _code(text)
    if shown in ('"', "$"):
        return InputError(f"this {'quotation' if shown != '$' else '$'} is never closed", span=(start, end))
    if not shown:
        return _stops_short(code)
    if shown in (")", "]") and code.count("(") + code.count("[") < code.count(")") + code.count("]"):
        return InputError(f"this {shown} closes no bracket", span=(start, end))
    what = (
        (repr(shown) if shown != "\\" else shown)
        if shown.isprintable() or len(shown) > 1
        else f"the invisible character U+{ord(shown[0]):04X}"
    )
    return InputError(f"did not expect {what} here{_form(text, start, shown)}", span=(start, end))


def _code(text: str) -> str:
    """With quotations and comments masked."""
    return re.sub(r'#.*|"[^"\n]*"|\$[^$]*\$', lambda found: ("?", " ")[found[0][0] == "#"] * len(found[0]), text)


def _form(text: str, at: int, shown: str) -> str:
    if unicodedata.category(shown[0]) == "No" and "⁄" in (fraction := unicodedata.normalize("NFKC", shown)):
        return f": write ({fraction.replace('⁄', '/')})"
    if shown in (")", "]") and text[:at].rstrip()[-1:] not in "([,+-*/^=|<>":
        return ": a ( is closed by ), and a [ by ]"
    start = max(at - 80, 0)
    near = text[start : at + 80]
    for pattern, form in _FORMS:
        if any(found.start() <= at - start < found.end() for found in re.finditer(pattern, near)):
            return f": {form}"
    return ""


def _stops_short(text: str) -> InputError:
    opened: list[int] = []
    for at, character in enumerate(text):
        if character in "([":
            opened.append(at)
        elif character in ")]" and opened:
            opened.pop()
    if opened:
        return InputError(f"this {text[opened[-1]]} is never closed", span=(opened[-1], opened[-1] + 1))
    end = len(text.rstrip())
    lacks_else = re.search(r"\bif\b", text) and not re.search(r"\belse\b", text)
    wanted = "write A if CONDITION else B" if lacks_else else "something should follow"
    return InputError(f"the statement stops short: {wanted}", span=(end, end + 1))


def keyword_hint(text: str) -> str:
    word = re.match(r"\s*(\w+)[\s:]+\w", text)
    return suggestion(word[1], KEYWORDS) if word else ""


def misworded(text: str) -> str:
    """What is wrong with a line that parses, and has no keyword, but was not meant as it reads."""
    if found := re.fullmatch(r"\s*(\w+)\s*(=|<-)\s*([A-Z]\w+\(.*\))\s*", text):
        return f"a random variable is declared with ~, as in `{found[1]} ~ {found[3]}`; a formula is named with `let`"
    if found := re.fullmatch(r"\s*(\w+)\s*<-\s*(.*)", text):
        return f"write `given {found[1]} = {found[2]}` for a value, or `let {found[1]} = {found[2]}` for a name"
    if re.match(r"\s*\w{3,}\s+\w[^~∼∝]*$", text) and "propto" not in text and (hint := keyword_hint(text)):
        return f"a statement cannot start with {text.split()[0]!r}{hint}"
    return ""
