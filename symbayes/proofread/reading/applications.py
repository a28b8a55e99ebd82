"""A letter before a bracket, where no model says whether it is a factor, a family or a function."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from symbayes.errors import InputError
from symbayes.families import families_named
from symbayes.notation import tree
from symbayes.notation.latex import build, calls, commands, letters, probability, special
from symbayes.notation.latex.calls import Head
from symbayes.notation.latex.layout import Box
from symbayes.notation.latex.products import Run
from symbayes.notation.tree import Node
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.usage import holds_arguments

if TYPE_CHECKING:
    from symbayes.proofread.reading.loose import LooseReader

_BUILT_IN = {*commands.OPERATORS.values(), "Gamma", "Phi"} - {"mode", "median", "SD", "P", *marks.AVERAGES}
_QUERIES = {"P": "p", "V": "Var", "Exp": "E"}


def applied(reader: LooseReader, piece: Box, run: Run) -> Node | None:
    """The call that starts at this piece, taking its bracket from the run; `None` if it is only a factor."""
    head = Head(reader, piece, run)
    if piece.nucleus.kind == "NUMBER":
        return special.indicator(head) if head.is_indicator else None
    letter = letters.letter_of(piece)
    if letter is None:
        return None
    stem = letter.spelling.stem
    may_be_law = stem not in reader.bare or head.holds_no_factor or head.is_law or stem == "Gamma"
    if may_be_law and (law := _law(head)) is not None:
        return law
    query = commands.OPERATORS.get(stem.lower(), stem) if len(stem) > 1 else stem
    is_variance = head.font == "double" or stem in reader.usage.averages and stem not in reader.bare
    query = _QUERIES.get(query, query) if query != "V" or is_variance else query
    is_average = query in marks.AVERAGES and bool(head.font or len(stem) > 1 or stem in reader.usage.averages)
    if head.bracket is None:
        is_applied = is_average and run and run[0].kind != "OPERATOR"
        name = marks.APPLIED + "_".join((query, *letter.spelling.lowered))
        return build.call(name, piece.span, reader.next_factors(run)[0].node) if is_applied else None
    if stem == "etr":
        return marks.call("exp", marks.call("trace", reader.nucleus(run.popleft().nucleus)))
    if query in _BUILT_IN:
        return calls.operator(head)
    is_word = stem not in reader.bare and (piece.nucleus.kind == "WORD" or head.font not in ("", "bold"))
    is_certain = is_average or is_word or head.holds_no_factor
    is_transposed = stem in reader.usage.transposed and "prime" in letter.spelling.marks
    if not (is_certain or stem in reader.usage.functions) or is_transposed and not holds_arguments(head.bracket):
        return None
    readings = [*_special(head), _call(reader, head, query)]
    bracket = run.popleft()
    is_letter = stem in reader.bare or stem == "pi"
    if not is_certain and (is_letter or not holds_arguments(bracket)):
        inner = reader.scripted(reader.nucleus(bracket.nucleus), bracket.scripts)
        is_likely = is_letter and not (stem in ("p", "f", "q", "pi") and holds_arguments(bracket))
        readings.insert(
            0 if is_likely else len(readings), marks.product([reader.scripted(*reader.letter(piece)), inner])
        )
    return marks.either(f"{marks.BRACKET} {stem} {holds_arguments(bracket)} {len(readings)}", readings)


def _special(head: Head) -> list[Node]:
    """The special function of this letter, unless it is far more often a statistic, an information or an indicator."""
    is_information = (
        head.word == "I"
        and not head.sub
        and head.inside is not None
        and not re.search(r"[=<>]|in|\\", head.inside.flat())
        and head.inside.kind in ("items", "listing")
    )
    try:
        found = (
            None
            if is_information or head.word == "T"
            else special.function(Head(head.reader, head.piece, head.run.copy()))
        )
    except InputError:
        return []
    is_order = not head.font and head.sub is not None and head.sub.flat() in ("0", "1", "nu")
    return [] if found is None or found[0] == "besseli" and not is_order else [found]


def _call(reader: LooseReader, head: Head, query: str) -> Node:
    """Its name has all the scripts of the letter, so that `f_X`, `f_Y` and `f_X'` differ."""
    assert head.bracket and head.inside
    letter = letters.letter_of(head.piece)
    assert letter is not None
    spelling = letter.spelling
    raised = [script.flat() for script in letter.scripts if script.text != "'"]
    name = "_".join(filter(None, (query, *spelling.accents, *spelling.lowered, *raised)))
    name += "'" * sum(script.text == "'" for script in letter.scripts)
    arguments, conditions = head.arguments()
    places = [marks.name(text) for text in spelling.lowered if text in reader.usage.indices - {"n"}]
    call = build.call(marks.APPLIED + name, head.span, *arguments, conditions=(*conditions, *places))
    return reader.scripted(call, head.bracket.scripts)


def _law(head: Head) -> Node | None:
    """Also by R's names, as in `dnorm(x, m, s)`, whose first argument is the point."""
    spelled = head.word.lower().replace("-", "")
    if spelled == "mn" and head.bracket and len((found := head.arguments())[1]) == 3:
        (mean, *spreads), point = found[1], found[0]  # a matrix normal, whose matrices are only ever read as numbers
        return head.finished(_of_family("Normal", point, (mean, marks.call("det", marks.product(spreads))), head))
    names = (commands.FAMILIES.get(word, word) for word in (spelled, spelled.removeprefix("d")))
    known = next((families[0] for families in map(families_named, names) if families), None)
    is_r = spelled[:1] == "d" and known is not None and not spelled.startswith(("dir", "disc"))
    with suppress(InputError):
        named = None if is_r else probability.family(Head(head.reader, head.piece, rest := head.run.copy()))
        if isinstance(named, tree.Call) and families_named(named.name):
            while len(head.run) > len(rest):
                head.run.popleft()
            return _of_family(named.name, named.arguments, named.conditions, head)
    is_word = head.piece.nucleus.kind == "WORD" and len(spelled) > 3 and (is_r or spelled != "gamma")
    if known is None or not is_word or not head.bracket or head.piece.scripts:
        return None
    arguments, conditions = head.arguments()
    if is_r and not conditions and len(arguments) > len(known.forms[0].names):
        arguments, conditions = arguments[:1], arguments[1:]
    law = _of_family(known.name, arguments, conditions, head)
    return head.finished(law._replace(name=law.name.lower()) if is_r else law)  # R has conventions of its own


def _of_family(name: str, arguments: tuple[Node, ...], conditions: tuple[Node, ...], head: Head) -> tree.Call:
    point, parameters = (arguments, conditions) if conditions else ((), arguments)
    family = families_named(name)[0].name
    most = max(len(form.names) for each in families_named(name) for form in each.forms)
    if not point and len(parameters) == most + 1 and not any(map(tree.as_named, parameters)):
        point, parameters = parameters[:1], parameters[1:]  # as in R
    if families_named(name)[0].forms[0].names[0] == "n" and len(parameters) == 2 and parameters[1][0] in ("n", "N"):
        parameters = parameters[::-1]  # some books put the number of trials last
    return tree.Call(marks.LAW + {"MVNormal": "Normal"}.get(family, family), point, parameters, False, head.span)
