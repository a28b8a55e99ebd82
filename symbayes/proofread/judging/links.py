"""The verdict on one link. It holds if any reading holds; it is wrong only on evidence that it was meant to."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from symbayes.errors import CannotDerive
from symbayes.proofread.judging import binders, evidence, wording
from symbayes.proofread.judging.estimates import Points
from symbayes.proofread.judging.meanings import CONVENTION, ENTRIES, EVERY_NAME, Circular
from symbayes.proofread.judging.readings import FAILS, HOLDS, UNCLEAR, Reading, readings_of
from symbayes.proofread.judging.repairs import Repair, repairs_of
from symbayes.proofread.judging.setting import Habit, Setting
from symbayes.proofread.judging.verifying import verified
from symbayes.verify.claims import REFUTED, UNDECIDED

MAX_REPAIRED = 3  # readings
MAX_REPAIRS = 2  # of each
MAX_MISMATCH = 3


class Verdict(NamedTuple):
    """`advice` is the annotation that would settle an undecided link. A `warning` is shown whatever the verdict."""

    verdict: str
    words: str
    slip: str = ""
    advice: str = ""
    warning: str = ""
    is_stated: bool = False  # judged under the chapter's own statements, and then `words` quote the link

    def summary(self, link: str, is_latex: bool) -> str:
        annotation = f"% bayes: {self.advice}" if is_latex else f"<!-- bayes: {self.advice} -->"
        parts = (
            "" if self.is_stated else f"{link}.",
            self.words,
            self.warning,
            self.slip and f"Likely slip: {self.slip}.",
            self.advice and f"To settle it, put `{annotation}` above it.",
        )
        return " ".join(filter(None, parts))


def judge_link(setting: Setting) -> Verdict:
    tried: list[Reading] = []
    for reading in readings_of(setting):
        if reading.status == HOLDS:
            return _upheld(reading)
        tried.append(reading)
    if any(map(evidence.holds_in_part, tried)):
        return Verdict(UNDECIDED, "It holds for some positive values and not for others.", advice="assume CONDITION")
    if any(map(evidence.is_rounded, tried)):
        return Verdict(UNDECIDED, "The sides are close, as if something had been rounded on the way.")
    if suspect := _suspect(setting, tried):
        if (other := evidence.holding_neighbour(suspect[0])) is not None:
            return _upheld(other)
        if evidence.holds_for_bits(suspect[0], suspect[1] is not None):
            return Verdict(
                UNDECIDED, "It holds where a letter is 0 or 1, and not otherwise.", advice="assume NAME in 0..1"
            )
        if (found := _refuted(*suspect)) is not None:
            return found
    return _left_open(min(tried, key=lambda each: each.mismatch))


def _suspect(setting: Setting, tried: list[Reading]) -> tuple[Reading, Repair | None] | None:
    """The reading under which there is evidence that the link is wrong."""

    def rank(reading: Reading) -> tuple[int, ...]:
        return reading.mismatch, not reading.is_supported, reading.status == UNCLEAR, len(reading.meaning.used)

    failing = _distinct(sorted(filter(evidence.may_refute, tried), key=rank))
    closest = [each for each in failing if each.mismatch <= min(MAX_MISMATCH, failing[0].mismatch + 1)]
    closest = closest[: MAX_REPAIRED + 2 * (setting.relation != "=")]
    plainest = [each for each in failing if not each.choices and each not in closest and len(each.strays) <= 2]
    fullest = [each for each in failing if each.choices.get(EVERY_NAME) and not each.mismatch and each not in closest]
    for reading in closest + plainest + fullest[:1]:
        edited = Reading(setting, reading.choices)
        for repair in islice(repairs_of(edited), MAX_REPAIRS):
            if evidence.is_telling(repair, reading):
                places = [place for place in edited.compared(repair.closed)[0] if place]
                if any(verified(edited, repair.closed, [place]).holds for place in places[:3]):
                    return reading, repair
    wrong = (each for each in closest if evidence.is_plainly_wrong(each, each is closest[0]))
    return next(((reading, None) for reading in wrong), None)


def _distinct(readings: list[Reading]) -> list[Reading]:
    """Many choices change no value, or only the points."""
    found: dict[object, Reading] = {}
    for reading in readings:
        values = (Points(reading.meaning.sizes).values(side).astype("f4").tobytes() for side in reading.sides)
        found.setdefault((reading.varying, *values), reading)
    return list(found.values())


def _upheld(reading: Reading) -> Verdict:
    meaning = reading.meaning
    if meaning.has_arrays and not meaning.keeps_arrays:
        if (in_entries := _with(reading, ENTRIES, 1)) and in_entries.status == HOLDS:
            return _upheld(in_entries)
        words = "It holds where each vector and matrix is one number, but was not shown to hold for larger ones."
        return Verdict(UNDECIDED, words, advice="assume X is matrix(n, k), b is vector(k)")
    is_general = not (meaning.sizes or meaning.stand_ins or meaning.has_arrays)
    finding = verified(reading, reading.sides, [place for place in reading.agreeing if place], is_general)
    if not finding.holds:
        return Verdict(UNDECIDED, "The sides are close, but could not be compared to enough digits.")
    return Verdict(finding.verdict, wording.as_read(reading), warning=_noted_conventions(reading))


def _with(reading: Reading, choice: str, option: int) -> Reading | None:
    with suppress(CannotDerive, Circular):
        return Reading(reading.setting, {**reading.choices, choice: option})
    return None


def _noted_conventions(reading: Reading) -> str:
    """Those that the link needs become the likeliest. The words say so if the section has needed another."""
    setting, words = reading.setting, ""
    for family, form in reading.meaning.conventions.items():
        key = CONVENTION + family
        spelled, option = f"{family}({', '.join(form.names)})", reading.meaning.chosen.get(key, 0)
        habit, earlier = Habit(option, spelled, setting.at), setting.habits.get(key)
        is_near = earlier is not None and earlier.entry.passage.section == setting.at.passage.section
        if earlier and is_near and earlier.option == option:
            continue
        other = _with(reading, key, earlier.option if earlier and earlier.option != option else int(not option))
        if other is None or other.status != HOLDS:
            setting.habits[key] = habit
            if earlier and is_near:
                line = earlier.entry.chain.sides[0].line
                words = f"One section has two conventions: this needs {spelled}, and line {line} {earlier.spelled}."
    return words


def _refuted(reading: Reading, repair: Repair | None) -> Verdict | None:
    if binders.INTEGRALS in reading.meaning.stand_ins and (worked_out := _with(reading, binders.INTEGRALS, 0)):
        is_ranged = not any(key.startswith(binders.RANGE) for key in worked_out.meaning.met)
        reading = worked_out if worked_out.status == FAILS and is_ranged else reading  # a better counterexample
    finding = verified(reading, reading.sides, reading.differing or [1, 2, 3])
    if finding.verdict != REFUTED or finding.witness is None:
        return None
    words = f"{wording.as_read(reading)} {wording.counterexample(finding.witness, reading)}".strip()
    return Verdict(REFUTED, words, wording.likely_slip(repair) if repair else "")


def _left_open(closest: Reading) -> Verdict:
    lone = sorted(closest.lone)
    if calls := [name for name in lone if "(" in name and not name.startswith("«")]:
        is_query = calls[0].startswith(("p(", "f(", "pi(", "E(", "E_", "Var("))
        words = f"No {'model' if is_query else 'formula'} was found for {wording.shortened(wording.spelled(calls[0]))}."
        return Verdict(UNDECIDED, words, advice="NAME ~ FAMILY(...)" if is_query else "let NAME(x) = FORMULA")
    if unread := [name for name in lone if name.startswith("«")]:
        return Verdict(UNDECIDED, f"Cannot read {wording.shortened(unread[0])}.")
    if lone:
        words = f"Only one side has {wording.listed([*map(wording.spelled, lone[:4])])}."
        return Verdict(UNDECIDED, words, advice=f"let {lone[0] if lone[0].isidentifier() else 'NAME'} = FORMULA")
    if closest.status == UNCLEAR:
        return Verdict(UNDECIDED, "The sides could not be worked out at enough points.", advice="assume CONDITION")
    words = "It is no identity, but may be an equation to solve, or rest on a condition."
    return Verdict(UNDECIDED, words, advice="check")
