"""The model of a chapter, from each `~` and each density that is set equal to a family's."""

from __future__ import annotations

import re
from typing import NamedTuple

from symbayes.families import families_named
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.chains import DEFINES
from symbayes.proofread.reading.entries import Entry
from symbayes.proofread.reading.names import is_greek, small

_RANGE = re.compile(r"(?:\b1|_\{?1\}?)\s*,(?:\s*2\s*,)?\s*\\[lc]?dots\s*,?\s*(?:[A-Za-z]_)?\{?([A-Za-z])\b(?!_)")
_DATA = re.compile(r"([xyzd]|data)(?![a-z])")


class Declaration(NamedTuple):
    """`subject ~ law`. The subject is a name, its square or a member; `size` is that of a sample."""

    name: str
    subject: Node
    law: tree.Call
    size: str | None
    entry: Entry

    @property
    def parents(self) -> set[str]:
        return set(map(small, marks.letters_in(*self.law.conditions))) - {self.name}


Declared = dict[str, Declaration]


def ancestors(name: str, model: Declared) -> set[str]:
    """All the letters on which its law depends, however far up."""
    found: set[str] = set()
    waiting = [name]
    while waiting:
        parents = model[own].parents - found if (own := waiting.pop()) in model else set()
        found |= parents
        waiting += parents
    return found


class Declarations:
    """Told of each chain in turn. A variable that is given a law which is not understood leaves the model."""

    def __init__(self) -> None:
        self.model: Declared = {}  # as it is now
        self.made: dict[int, list[Declaration]] = {}  # by the position of the chain
        self.claims: dict[int, tuple[tree.Call, tree.Call]] = {}  # a `~` that declares nothing: a density and its law
        self._before: dict[int, Declared] = {}
        self._in_section: dict[int, list[Declaration]] = {}

    def models(self, at: Entry) -> list[Declared]:
        """The latest law of each variable; then the first in the section, if one has had several."""
        own, before = self._in_section.get(at.passage.section, []), self._before[at.position]
        soon = {each.name: each for each in reversed(own) if 0 <= each.entry.position - at.position <= marks.MAX_AHEAD}
        latest = before | {name: each for name, each in soon.items() if not _is_in_section(before.get(name), at)}
        first = latest | {each.name: each for each in reversed(own)}
        return [latest] if all(latest.get(name) is each for name, each in first.items()) else [latest, first]

    def note(self, entry: Entry, context: str, following: Entry | None) -> None:
        """`context` is the text in which the range of a sample may be."""
        self._before[entry.position] = self.model
        head, relations = entry.head, entry.chain.relations
        if head is not None and "~" in relations:
            subjects, conditions = head[:2] if isinstance(head, tree.Given) else ((head,), ())
            subject, side = subjects[0], entry.sides[relations.index("~") + 1]
            if isinstance(subject, tree.Name) and "\\ldots" in re.split(r"\\mid|\|", entry.chain.sides[0].text)[0]:
                subject = tree.Call(subject.name, (marks.name("i"),), (), True, subject.span)
            law = None if isinstance(side, str) or subjects[1:] else marks.likeliest(side)
            self._note_law(
                entry, subject, conditions, None if _is_truncated(subject, law, entry, following) else law, context
            )
        elif head is not None and marks.is_density(head) and relations[0] in ("=", DEFINES, "∝"):
            self._note_density(entry, head, context)

    def _note_density(self, entry: Entry, head: tree.Call, context: str) -> None:
        sides = [marks.likeliest(side) for side in entry.sides[1:] if not isinstance(side, str)]
        for side in sides[:2]:
            factors = side.factors if isinstance(side, tree.Product) else (side,)
            laws = [law for law in factors if marks.is_kind(law, marks.LAW)]
            points = tuple(point for law in laws for point in law.arguments)
            if len(laws) == len(factors) and tree.form(points) == tree.form(head.arguments):
                for law, point in zip(laws, points, strict=False):
                    if not _is_in_section(self.model.get(small(marks.variable_of(point) or "")), entry):
                        self._note_law(entry, point, head.conditions, law, context)
                return
        if head.conditions or any(marks.is_density(part) for side in sides for part in marks.parts(side)):
            return
        for name in map(small, marks.letters_in(*head.arguments)):  # a prior that has none of the old one's letters
            if is_greek(name) and name in self.model and self.model[name].parents.isdisjoint(marks.letters_in(*sides)):
                self._drop(name)

    def _note_law(
        self, entry: Entry, subject: Node, conditions: tuple[Node, ...], law: Node | None, context: str
    ) -> None:
        name, given = small(marks.variable_of(subject) or ""), set(map(small, marks.letters_in(*conditions)))
        is_inferred = any(name in ancestors(other, self.model) for other in given)
        is_inferred = is_inferred or (is_greek(name) or name == "p") and any(map(_DATA.match, given))
        if law is None or not marks.is_kind(law, marks.LAW):
            self._drop("" if is_inferred else name)
        elif is_inferred or not name:
            if "~" in entry.chain.relations:
                density = tree.Call(f"{marks.APPLIED}p", (subject,), conditions, False, subject.span)
                self.claims[entry.position] = density, law._replace(arguments=(subject,))
            if not conditions and (other := marks.reciprocal_of(marks.likeliest(subject))) is not None:
                self._drop(small(marks.variable_of(other) or ""))
        else:
            found = _RANGE.search(context) if marks.is_member(marks.likeliest(subject)) else None
            made = Declaration(name, marks.likeliest(subject), law, found[1] if found else None, entry)
            self.model = self.model | {name: made}
            self.made.setdefault(entry.position, []).append(made)
            self._in_section.setdefault(entry.passage.section, []).append(made)

    def _drop(self, name: str) -> None:
        self.model = {other: each for other, each in self.model.items() if other != name}


def _is_in_section(declaration: Declaration | None, at: Entry) -> bool:
    return declaration is not None and declaration.entry.passage.section == at.passage.section


def _is_truncated(subject: Node, law: Node | None, entry: Entry, following: Entry | None) -> bool:
    """Whether a bound on the variable follows, which the family does not have."""
    if law is None or not marks.is_kind(law, marks.LAW) or following is None or following.passage is not entry.passage:
        return False
    sides = following.read_sides
    name = marks.variable_of(subject)
    if name not in map(marks.variable_of, sides) or not {*following.chain.signs} <= {"<", ">", "\\le", "\\ge"}:
        return False
    ends = {*getattr(families_named(law.name[1:])[0], "support", "").replace(" ", "").split(","), name}
    return any(str(marks.likeliest(side)[0]) not in ends for side in sides)
