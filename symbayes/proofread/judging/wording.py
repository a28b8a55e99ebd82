"""A link's verdict in words: how it was read, the counterexample and the slip."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from symbayes.notation import tree
from symbayes.notation.latex import build
from symbayes.notation.tree import Node
from symbayes.numeric.balls import MP
from symbayes.problem.claims.constants import IN_LOGS
from symbayes.proofread.judging import binders, events
from symbayes.proofread.judging.meanings import CONSTANT_OF
from symbayes.proofread.judging.readings import Reading
from symbayes.proofread.judging.repairs import BY_ONE, Repair
from symbayes.proofread.judging.verifying import values_by_name
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.writing import plain_text
from symbayes.render.formulas.names import name_ink
from symbayes.render.notation import Notation
from symbayes.verify import claims

LONGEST = 70  # characters of a quoted formula
_NOTATION = Notation()
_RANGES = ("the whole line", "the positive numbers", "(0, 1)")
_STAND_INS = {
    binders.INTEGRALS: "each integral as a weighted sum of two values of its integrand",
    binders.AVERAGES: "each average as one over two weighted draws",
    binders.INDEPENDENT: "the variables independent",
    binders.SUBSETS: "a subset as a weight on each member",
    events.EVENTS: "each probability as under a Cauchy law about the variable's value",
}


def spelled(name: str) -> str:
    if name.startswith(CONSTANT_OF):
        return CONSTANT_OF + _spelled_key(name.removeprefix(CONSTANT_OF))
    if not re.fullmatch(r"[A-Za-z]\w*", name):
        return re.sub(
            r"(?<![\w\\])[a-z]{2,}\d*(_\w+)?", lambda found: spelled(found[0]), _starred(name.lstrip(marks.APPLIED))
        )
    is_subscript = re.fullmatch(r"(sigma|tau)2", name)  # which a script would mean as a square
    return spelled(name[:-1]) + "₂" if is_subscript else name_ink(name, _NOTATION).text


def _spelled_key(key: str) -> str:
    """What the notes keep under that key."""
    return spelled(re.sub(r" \| \[\]|[\[\]']|\[\d\]$", "", key) if key[0] == marks.APPLIED else key.partition("[")[0])


def _starred(text: str) -> str:
    """In a call's name every script follows an underscore, even a raised star."""
    return text.replace("_*", "*")


def quoted(node: Node) -> str:
    return shortened(_starred(plain_text(node, spelled, " ")))


def shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST else f"{text[: LONGEST // 2 + 5]} … {text[5 - LONGEST // 2 :]}"


def listed(parts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def as_read(reading: Reading) -> str:
    """`Read with ... `, or nothing if nothing had to be assumed."""
    parts = list(_assumptions(reading))
    return f"Read with {listed(parts)}." if parts else ""


def _assumptions(reading: Reading) -> Iterator[str]:
    meaning = reading.meaning
    for family, form in meaning.conventions.items():
        yield f"{family}({', '.join(form.names)})"
    lines = [fact.entry.passage.line for fact in meaning.used.values() if fact.is_of_model and fact.entry]
    if lines:
        yield f"the model from line {min(lines)}"
    for key, fact in meaning.used.items():
        if fact.entry and not fact.is_of_model:
            yield f"{_spelled_key(key)} as on line {fact.entry.chain.sides[0].line}"
    if reading.varying:
        names = {*reading.setting.letters} & reading.varying or reading.varying
        yield f"{listed(sorted(map(spelled, names)))} varying"
    for key, chosen in meaning.chosen.items():
        if key.startswith(binders.RANGE):
            yield f"{spelled(key.removeprefix(binders.RANGE))} over {_RANGES[chosen]}"
    if meaning.chosen.get(binders.NORMALISED):
        yield "the density integrating to one"
    yield from (_STAND_INS[kind] for kind in sorted(meaning.stand_ins))
    if meaning.has_arrays:
        yield "every dimension 2" if meaning.keeps_arrays else "each vector and matrix as one number"
    if sizes := [
        f"{spelled(name)} = {size}"
        for name, size in meaning.sizes.items()
        if any(name in own for own in reading.symbols)
    ]:
        yield listed(sizes)


def counterexample(witness: claims.Reading, reading: Reading) -> str:
    here = values_by_name(witness.point)
    if reading.slack(reading.sides):
        return f"The sides differ by {_number(witness.left)}."
    if (other := witness.against) is None or not (witness.right and other.right):
        witness = other if other and witness.right else witness
        values = (f"is {_number(value)}" if value is not None else "has no value" for value in witness[1:3])
        words = "the left side {} and the right side {}.".format(*values)
        return f"At {_values(values_by_name(witness.point))}, {words}" if here else words.capitalize()
    there = {name: value for name, value in values_by_name(other.point).items() if value != here[name]}
    ratios = [witness.left / witness.right, other.left / other.right]
    what, ratios = ("difference", [*map(MP.log, ratios)]) if reading.setting.relation == IN_LOGS else ("ratio", ratios)
    first, second = map(_number, ratios)
    return f"At {_values(here)}, the {what} of the sides is {first}, but with {_values(there)} it is {second}."


def likely_slip(repair: Repair) -> str:
    old, new = repair.site.node, repair.new
    if isinstance(old, tree.Sum) and isinstance(new, tree.Sum) and old.terms == new.terms:
        k = next(k for k, pair in enumerate(zip(old.operators, new.operators, strict=True)) if len({*pair}) > 1)
        old, new = (tree.Sum(each.terms[k : k + 2], each.operators[k : k + 1], each.span) for each in (old, new))
    elif isinstance(old, tree.Name | tree.Number) and (holder := repair.site.holder) is not None:
        old, new = holder, tree.rewritten(holder, lambda part: repair.new if part is repair.site.node else None)
    elif repair.slip == BY_ONE and isinstance(new, tree.Sum):
        new = _with_one_taken_in(new)
    return f"{repair.slip} (on the {('left', 'right')[repair.side]}, {quoted(old)} should be {quoted(new)})"


def _with_one_taken_in(total: tree.Sum) -> Node:
    """`b + 1` for `b + 2 - 1`, and `b` for `b + 1 - 1`."""
    *pairs, (sign, _) = zip(("+", *total.operators), total.terms, strict=True)
    if len(pairs) == 1 and isinstance(inner := marks.likeliest(total.terms[0]), tree.Sum):
        pairs = list(zip(("+", *inner.operators), inner.terms, strict=True))
    last_sign, last = pairs[-1]
    if len(pairs) < 2 or not isinstance(last, tree.Number) or not (size := build.integer(last)):
        return total
    size += 1 if sign == last_sign else -1
    signs, terms = zip(*pairs[:-1], *([(last_sign, marks.number(size))] if size else []), strict=True)
    return tree.Sum(terms, signs[1:], total.span) if signs[1:] else terms[0]


def _values(point: dict[str, float]) -> str:
    return listed([f"{spelled(name)} = {value:g}" for name, value in point.items()])


def _number(value: Any) -> str:
    return str(MP.nstr(value, 6)).removesuffix(".0")
