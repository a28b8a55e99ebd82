"""Reads printed working as a student would, with a calculator. It uses nothing of the product."""

import re
from decimal import Decimal

import mpmath

_NUMBER = r"\d+(?:\.\d+)?(?:e-?\d+)?"
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_TOKEN = re.compile(rf"\s*({_NUMBER}|[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+|[a-z]+|\S)")
_FUNCTIONS = {
    "log": mpmath.log,
    "exp": mpmath.exp,
    "Φ": mpmath.ncdf,
    "Γ": mpmath.gamma,
    "B": mpmath.beta,
    "C": mpmath.binomial,
    "max": max,
    "min": min,
}
_ATOM = r"(?:\((?:[^()]|\([^()]*\))*\)|[\w.]+)"
_DECIMAL, _FRACTION = r"[a-z]+ -?\d+\.\d+", r"[a-z]+ -?\d+/\d+"
_SETTLED = rf"-?{_NUMBER} [=≠<>≤≥] -?{_NUMBER}"
LEFTOVERS = {
    "a case that is decided": rf"if {_SETTLED};|I\({_SETTLED}\).*◀",
    "the logarithm of an exponential": rf"log\((?:exp|e\^){_ATOM}(?:/{_ATOM})?\)[^=]*◀",
    "a factorial over its own gamma function": r"\b(\w)![^=]*/Γ\((?:1 \+ \1|\1 \+ 1)\)[^=]*◀",
    "a gamma function of a small number": r"= (?:\d+/Γ\([1-9]\)|Γ\([1-9]\)/\d+)(?: ≈|  ◀|$)",
    "a power of zero": r"\^\((\d+) - \1\)[^=]*◀|\^0(?![\d.])[^=]*◀",
    "a vector of counts in place of its entries": r"\)\[\w = 1\.\.\w+\]",
    "a name of the program's": r"_(?:hat|tilde|prime|star)(?![a-z])|\b(?:typed|short|tilt|ratio) \d",
    "a node of the program's": r"\b(?:\w+Of|Conditions|Under|Total|Computed|Indicator|Cases)\(|\bplace \d|[@#]\w",
    "an index with its offset first": r"_\(\d \+ \w[,)]|\[\w = \d \+ \w\.\.",
    "a fraction beside a decimal": rf"\({_DECIMAL}, {_FRACTION}\)  ◀|\({_FRACTION}, {_DECIMAL}\)  ◀",
}


class NotArithmetic(Exception):
    pass


class Calculator:
    """Sums, products, powers and a few functions of numbers, as the terminal prints them. A pair gives a tuple."""

    def __init__(self, text):
        self.tokens = [*_TOKEN.findall(_scientific(text)), ""]

    def value(self):
        with mpmath.workdps(40):
            value = self.sum()
        if self.tokens != [""]:
            raise NotArithmetic
        return value

    def take(self, *wanted):
        return self.tokens.pop(0) if self.tokens[0] in wanted else None

    def sum(self):
        total = -self.product() if self.take("-") else self.product()
        while sign := self.take("+", "-"):
            total = total + self.product() if sign == "+" else total - self.product()
        return total

    def product(self):
        total = self.power()
        while self.tokens[0] not in ("", "+", "-", ")", ","):
            total = total / self.power() if self.take("·", "×", "/") == "/" else total * self.power()
        return total

    def power(self):
        if self.take("√"):
            return mpmath.sqrt(self.power())
        base = self.atom()
        base = mpmath.factorial(base) if self.take("!") else base
        if self.take("^"):
            return base ** self.atom()
        is_raised = self.tokens[0] != self.tokens[0].translate(_RAISED)
        return base ** int(self.tokens.pop(0).translate(_RAISED)) if is_raised else base

    def atom(self):
        token = self.tokens.pop(0)
        if re.fullmatch(_NUMBER, token):
            return mpmath.mpf(token)
        if token == "π" or token == "e" and self.tokens[0][:1] in ("^", "⁻"):  # by itself, e may be a variable
            return +mpmath.e if token == "e" else +mpmath.pi
        if token != "(" and not (token in _FUNCTIONS and self.take("(")):
            raise NotArithmetic
        parts = [self.sum()]
        while self.take(","):
            parts.append(self.sum())
        if not self.take(")"):
            raise NotArithmetic
        return _FUNCTIONS[token](*parts) if token != "(" else parts[0] if len(parts) == 1 else tuple(parts)


def _scientific(text):
    return re.sub(r"(\d) × 10([⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+)", lambda found: f"{found[1]}e{found[2].translate(_RAISED)}", text)


def _value(text):
    try:
        return Calculator(text).value()
    except (NotArithmetic, TypeError, ValueError, ZeroDivisionError, IndexError, OverflowError):
        return None


def _outside_brackets(text, pattern):
    """The text, cut at the matches that no bracket encloses; these are kept, at the odd places."""
    parts, start = [], 0
    for found in re.finditer(pattern, text):
        before = text[: found.start()]
        if sum(map(before.count, "([{")) == sum(map(before.count, ")]}")):
            parts += [text[start : found.start()].strip(), found[0].strip()]
            start = found.end()
    return [*parts, text[start:].strip()]


def displays(printed):
    """Each on one line, without its reasons."""
    found = []
    for line in printed.splitlines():
        text = re.sub(r" {4,}\[[a-z].*\]$|  ◀", "", line) if line.startswith("    ") else None
        if text is None or "──" in line or re.search(r"[^, ] {3,}\S", text.strip()):
            found.append("")
        elif text.startswith("     ") and found:
            found[-1] += " " + text.strip()
        else:
            found.append(text.strip())
    return [part for text in found for part in _outside_brackets(text, r", +| and | where | for ")[::2] if part]


def _disagree(left, relation, right):
    """A number after `≈` must be what the left rounds to. More arithmetic must agree to a thousandth."""
    first, second = _value(left), _value(right)
    if first is None or second is None or isinstance(first, tuple) != isinstance(second, tuple):
        return False
    inner = [re.fullmatch(r"(1 - Φ|Φ|log|exp|)(\(.*\))", side) for side in (left, right)]
    if isinstance(first, tuple) or all(inner) and inner[0][1] == inner[1][1] != "":
        parts = [_outside_brackets(found[2][1:-1], ", ")[::2] for found in inner]
        if any(_disagree(a, relation, b) for a, b in zip(*parts, strict=False)):
            return True
    if isinstance(first, tuple):
        return False
    with mpmath.workdps(40):
        slack = abs(second) * mpmath.mpf(1e-3 if relation == "≈" else 1e-25)
        if relation == "≈" and re.fullmatch(rf"-?{_NUMBER}", number := _scientific(right)) and second:
            last = Decimal(number).as_tuple().exponent
            if re.fullmatch(r"-?\d{5,}", number):  # its trailing zeros only hold places
                last = min(len(number) - len(number.rstrip("0")), len(number.lstrip("-")) - 4)
            slack = mpmath.mpf(10) ** last * (mpmath.mpf(1) / 2 + mpmath.mpf(10) ** -20)
        return abs(first - second) > (slack if first and second else 1e-35)  # what cancels here is not compared


def faults(printed):
    """The leftovers in the working, and the arithmetic that does not come out as printed."""
    lines, found = displays(printed), []
    for line in lines:
        parts = _outside_brackets(line, r" [=≈∝~<>≤≥] ")
        steps = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
        found += [" ".join(step) for step in steps if step[1] in "=≈" and _disagree(*step)]
    worked = [line for line in printed.splitlines() if not line.startswith((">>>", "error:"))]
    found += [f"{kind}: {line.strip()}" for kind, sign in LEFTOVERS.items() for line in worked if re.search(sign, line)]
    return found
