"""Goes through a chapter's links: which are claims, and what is found of each."""

from __future__ import annotations

import os
import traceback
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symbayes.errors import Bug, as_error
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.claims.constants import IN_LOGS
from symbayes.proofread.annotations import Annotations
from symbayes.proofread.judging import wording
from symbayes.proofread.judging.constants import as_meant, is_log_density
from symbayes.proofread.judging.links import Verdict, judge_link
from symbayes.proofread.judging.setting import Habit, Setting
from symbayes.proofread.limits import OutOfTime, processor_time
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.chains import DEFINES, OTHER
from symbayes.proofread.reading.entries import Entry, entries_of
from symbayes.proofread.reading.notes import Notes, key_of
from symbayes.sources.chapters import Passage
from symbayes.verify.claims import REFUTED, UNDECIDED

LINK_SECONDS = 2.0
LEAST_RESULT = 3  # letters, numbers and functions


class Place(NamedTuple):
    """The link after side `k` of a chain."""

    entry: Entry
    k: int

    @property
    def line(self) -> int:
        return self.entry.chain.sides[self.k + 1].line

    @property
    def text(self) -> str:
        """As it was read, or else as it was typed."""
        pairs = zip(self.entry.sides[self.k :], self.entry.chain.sides[self.k : self.k + 2], strict=False)
        left, right = (
            wording.shortened(side.text) if isinstance(node, str) else wording.quoted(node) for node, side in pairs
        )
        relation = self.entry.chain.relations[self.k]
        sign = self.entry.chain.signs[self.k] if relation == OTHER else relation
        return f"{left} {sign} {right}"


class Chapter:
    def __init__(
        self, passages: Sequence[Passage], seconds: float = LINK_SECONDS, annotations: Annotations | None = None
    ) -> None:
        self.seconds, self.annotations = seconds, annotations
        self.entries, usage = entries_of(passages)
        self.notes = Notes(self.entries, usage, passages)
        self._habits: dict[str, Habit] = {}

    @staticmethod
    def places(entry: Entry) -> list[Place]:
        relations = entry.chain.relations
        if entry.chain.is_condition or entry.passage.is_marked or {*relations} <= {OTHER, DEFINES}:
            return []
        return [Place(entry, k) for k, relation in enumerate(relations) if relation != DEFINES]

    def judge(self, place: Place) -> Verdict | None:
        """Nothing for a definition, or a line of the model."""
        stated = self.annotations if self.annotations and self.annotations.path == place.entry.passage.file else None
        try:
            if stated:
                stated.reach(place.line)
            self.notes.conventions = stated.conventions if stated else {}
            with processor_time(self.seconds * (1 + 2 * bool(stated and stated.session))), np.errstate(all="ignore"):
                verdict = stated and self._as_stated(*place, stated) or self._judged(*place)
        except OutOfTime:
            words = f"It ran past the limit of {self.seconds:g} seconds of processor time."
            return Verdict(UNDECIDED, words, advice="check")
        except Exception as error:
            if isinstance(cause := as_error(error), Bug) and os.environ.get("SYMBAYES_DEBUG"):
                traceback.print_exc()
            return Verdict(UNDECIDED, f"It was not checked: {cause.message.replace('{}', 'a part')}.")
        if verdict and verdict.verdict == REFUTED:
            self.notes.doubted.add(place.entry.position)
        return verdict

    def _as_stated(self, entry: Entry, k: int, stated: Annotations) -> Verdict | None:
        """An unmarked equation may be one to solve, unless it gives a query or a `let` name a formula."""
        left, right = entry.sides[k : k + 2]
        if isinstance(left, str) or isinstance(right, str):
            return None
        found = stated.verdict(entry.chain.sides[k].text, entry.chain.relations[k], entry.chain.sides[k + 1].text)
        if found is None or found[0] == UNDECIDED:
            return None
        is_asked = marks.is_kind(marks.likeliest(left), marks.APPLIED) or entry.chain.relations[k] == "~"
        is_claim = (is_asked or stated.defines(marks.variable_of(left))) and bool(marks.letters_in(right))
        return Verdict(*found, is_stated=True) if found[0] != REFUTED or is_claim else None

    def _judged(self, entry: Entry, k: int) -> Verdict | None:
        relation, (left, right) = entry.chain.relations[k], entry.sides[k : k + 2]
        if relation == "~" and entry.position not in self.notes.declarations.claims:
            return None
        if relation == OTHER:
            return Verdict(UNDECIDED, "Only equations are checked unasked.", advice="check")
        if isinstance(left, str) or isinstance(right, str):
            if not isinstance(left, str) and not k and marks.variable_of(left):
                return None
            return Verdict(UNDECIDED, f"A side cannot be read: {left if isinstance(left, str) else right}.")
        if relation == "~":
            relation, (left, right) = "=", self.notes.declarations.claims[entry.position]
        elif "~" in entry.chain.relations[:k]:
            left, right = (_at_a_point(side) for side in (left, right))
        is_rough = relation == "≈"
        sides, relation = as_meant(left, relation, right, entry.head)
        setting = Setting(sides, relation, entry, self.notes, self._habits, k)
        is_definition = not k and self._may_define(setting)
        if is_definition and not self._has_formula(setting):
            return None
        verdict = judge_link(setting)
        if verdict.verdict in (UNDECIDED, REFUTED) and relation == "∝" and is_log_density(entry.head):
            in_logs = judge_link(Setting(sides, IN_LOGS, entry, self.notes, self._habits))
            verdict = verdict if in_logs.verdict == UNDECIDED else in_logs
        has_kernel = setting.has_kernel and entry.head is not None and marks.is_density(entry.head)
        if verdict.verdict == UNDECIDED and relation == "=" and (has_kernel or "∝" in entry.chain.relations[:k]):
            loosely = judge_link(Setting(sides, "∝", entry, self.notes, self._habits))
            if loosely.verdict != UNDECIDED:
                words = "It holds up to a constant, so = may be meant as an earlier ∝."
                verdict = loosely if loosely.verdict == REFUTED else Verdict(UNDECIDED, words)
        if verdict.verdict == UNDECIDED and k == len(entry.chain.relations) - 1 > 0:
            verdict = self._against_first_side(entry, sides[1]) or verdict
        if is_rough and verdict.verdict == REFUTED and marks.letters_in(*sides):
            return Verdict(UNDECIDED, "It is not said how close the sides should be.", advice="check A ≈ B +- SLACK")
        is_said_again = is_definition or setting.is_restated and not k
        return None if is_said_again and verdict.verdict == UNDECIDED else verdict

    def _against_first_side(self, entry: Entry, last: Node) -> Verdict | None:
        """A result may be shown wrong by the model, although the steps to it cannot be followed."""
        head, relations = entry.head, {*entry.chain.relations}
        if head is None or not marks.is_kind(head, marks.APPLIED) or not relations <= {"=", "∝"}:
            return None
        if marks.size(last) < LEAST_RESULT:  # it may be the value in a special case
            return None
        setting = Setting((head, last), "∝" if "∝" in relations else "=", entry, self.notes, self._habits)
        if entry.position in self.notes.doubted or not any(model.ways(head) for model in setting.models):
            return None
        verdict = judge_link(setting)
        words = f"The left side stands for {wording.quoted(head)}, with which the chain opens. {verdict.words}"
        return verdict._replace(words=words) if verdict.verdict == REFUTED else None

    def _may_define(self, setting: Setting) -> bool:
        """Whether it opens with a name, a function of letters, or a density that no model has yet."""
        head = _head_of(setting)
        if marks.variable_of(head) or setting.at.position in self.notes.declarations.made:
            return True
        if not marks.is_kind(head, marks.APPLIED) or marks.head_of(head) in marks.AVERAGES:
            return False
        is_stated = not any(marks.is_density(part) for part in marks.parts(setting.sides[1]))
        is_modelled = any(model.ways(head) for model in setting.models)
        return all(map(marks.variable_of, head.arguments)) and (
            is_stated and not is_modelled or not marks.is_density(head)
        )

    def _has_formula(self, setting: Setting) -> bool:
        """Whether what it opens with has one already. A value is never a claim."""
        head = _head_of(setting)
        head = marks.likeliest(head.left) if marks.is_square(head) else head
        is_value = marks.variable_of(head) and not marks.letters_in(setting.sides[1])
        return not is_value and bool(setting.facts(head, key_of(head) or ""))


def _head_of(setting: Setting) -> Node:
    """A letter and a bracket that open a chain are a function."""
    head = tree.unbracketed(setting.sides[0])
    readings = head.arguments if marks.is_kind(head, marks.EITHER) else ()
    return next((each for each in readings if marks.is_kind(each, marks.APPLIED)), marks.likeliest(head))


def _at_a_point(node: Node) -> Node:
    law = marks.likeliest(node)
    return law._replace(arguments=(marks.name("x_any"),)) if marks.is_kind(law, marks.LAW) else node
