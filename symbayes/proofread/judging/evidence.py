"""When a link that fails under every reading may be called wrong.

Most such links are right: they define a letter, are to be solved, or lean on the prose. One is wrong if a single token
mends it, or if it is a step of plain algebra.
"""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import islice

import numpy as np

from symbayes.errors import CannotDerive
from symbayes.families import families_named
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.proofread.judging import binders, events
from symbayes.proofread.judging.detours import is_detour
from symbayes.proofread.judging.estimates import COUNT, Points
from symbayes.proofread.judging.laws import is_unsettled, may_take_a_rate
from symbayes.proofread.judging.meanings import CONVENTION, Circular
from symbayes.proofread.judging.readings import DIMENSIONS, FAILS, HOLDS, MAX_READINGS, Reading
from symbayes.proofread.judging.repairs import BY_ONE, EXTRA, INVERTED, LETTER, NUMBER, SIGN, Repair
from symbayes.proofread.judging.setting import Setting
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.names import is_greek, small
from symbayes.proofread.reading.notes import key_of

_BINARY = re.compile(r"(?i)binary|indicator|bernoulli|\{ *0, *1 *\\\}")
_ASIDE = re.compile(r"\\(text\{ *[a-z]+ |text\{ *(or|if|for|when)|q?quad|mbox|implies|iff|Rightarrow|begin\{cases)")
ROUNDING = 0.05  # by which numbers may differ, having been rounded on the way
# In letters, numbers and functions: any two short formulas are one token apart.
LEAST_SIZE, LEAST_RESTATED, LEAST_FAR = 6, 6, 12


def holds_in_part(reading: Reading) -> bool:
    """As `|a - b| = a - b` does."""
    return 2 * len(reading.agreeing) > len(reading.differing) + 2 and not reading.lone and reading.is_supported


def is_rounded(reading: Reading) -> bool:
    setting = reading.setting
    has_decimals = any("." in part.text for part in setting.parts if isinstance(part, tree.Number))
    is_coarse = has_decimals or "≈" in setting.at.chain.relations and not all(reading.symbols)
    if reading.status != FAILS or not is_coarse:
        return False
    left, right = (reading.values(side)[reading.differing] for side in reading.sides)
    inputs = (part for side in setting.sides for part in marks.parts(side) if marks.size(side) > 1)
    is_exact = reading.slack(reading.sides) and not reading.meaning.used and "≈" not in setting.at.chain.relations
    is_exact = is_exact and not any(isinstance(part, tree.Number) and "." in part.text for part in inputs)
    return bool(np.median(np.abs(left / right - 1)) < (ROUNDING / 5 if is_exact else ROUNDING))


def may_refute(reading: Reading) -> bool:
    """Two values stand in fairly for an operator only where both sides have it."""
    setting, meaning = reading.setting, reading.meaning
    if not (reading.status == FAILS or reading.has_one_value) or meaning.has_idle_average:
        return False
    if _is_one_sided(reading) and not reading.is_weighed_alike:
        return False
    if meaning.chosen.get(binders.NORMALISED) and any(fact.is_of_model for fact in meaning.used.values()):
        return False  # two values know nothing of its support
    if meaning.stand_ins and "symmetr" in (setting.at.passage.prose + setting.at.passage.text).lower():
        return False
    if any("«" in name for name in reading.lone):
        return False
    if setting.at.is_supposed:
        return False
    unsettled = (family for family in meaning.unnamed if is_unsettled(family))
    if any(CONVENTION + family.name not in setting.habits for family in unsettled) and not any(
        is_detour(setting, side) for side in (0, 1)
    ):
        return False
    if DIMENSIONS in meaning.met:  # where the matrices are numbers, a dimension must be 1
        return False
    if setting.relation != "=" and not setting.is_variable_named and reading.varying != setting.varying:
        return False
    if any(option and key.startswith(marks.EITHER + marks.BRACKET) for key, option in meaning.chosen.items()):
        return False
    return not any(setting.notes.is_doubted(fact, setting.at) for fact in meaning.used.values())


def _is_one_sided(reading: Reading) -> bool:
    """Whether two values stand in for an operator that is written on one side only."""
    setting = reading.setting
    compared = {binders.AVERAGES: setting.are_averages_compared, binders.INTEGRALS: setting.are_integrands_compared}
    return not all(compared.get(kind, True) for kind in reading.meaning.stand_ins)


def holding_neighbour(reading: Reading) -> Reading | None:
    """The search may have stopped just short of it."""
    for _, choices in islice(sorted(reading.neighbours(), key=lambda pair: pair[0]), MAX_READINGS):
        with suppress(CannotDerive, Circular):
            if (other := Reading(reading.setting, choices)).status == HOLDS:
                return other
    return None


def is_telling(repair: Repair, reading: Reading) -> bool:
    if repair.slip in (LETTER, EXTRA) and _is_one_sided(reading):  # such an edit can make the operator idle
        return False
    if all(marks.size(side) == 1 for side in reading.setting.sides) or _may_lean_on_the_law(repair, reading):
        return False
    if repair.slip == LETTER and reading.setting.notes.has_arrays and _is_whole_for_part(repair):
        return False
    if _is_telling_alone(repair, reading):
        return True
    if repair.slip == LETTER and _contradicts_last_row(reading):
        return True
    return repair.slip != EXTRA and is_detour(reading.setting, repair.side)


def _is_whole_for_part(repair: Repair) -> bool:
    """As a matrix stands for its rows, or a vector for its entries."""
    old, new = repair.site.node, repair.new
    return type(old) is not type(new) and small(str(old[0])) == small(str(new[0]))


def _may_lean_on_the_law(repair: Repair, reading: Reading) -> bool:
    """Whether the events may be as likely because the variable is whole, symmetric or rescaled."""
    if events.EVENTS not in reading.meaning.stand_ins:
        return False
    is_of_variable = reading.setting.random_letters[0] in marks.letters_in(repair.site.node, repair.new)
    is_mirrored = repair.slip == SIGN and any(isinstance(part, tree.Unary) for part in (repair.site.node, repair.new))
    return repair.slip in (BY_ONE, NUMBER, EXTRA) or is_of_variable and (is_mirrored or repair.slip == LETTER)


def _is_telling_alone(repair: Repair, reading: Reading) -> bool:
    setting, used = reading.setting, reading.meaning.used
    left, right = map(marks.likeliest, setting.sides)
    is_named = marks.variable_of(left) is not None
    is_guessed = reading.meaning.has_arrays or any(key.startswith(binders.RANGE) for key in reading.meaning.met)
    if repair.slip == EXTRA and (is_guessed or not reading.is_supported or setting.size < LEAST_FAR):
        return False
    is_inverted = repair.slip == INVERTED or repair.slip == SIGN and isinstance(repair.site.holder, tree.Binary)
    if is_inverted and any(map(may_take_a_rate, reading.meaning.unnamed)):
        return False
    if not reading.is_supported and (setting.size < LEAST_FAR or is_named):
        return False
    if any(fact.is_of_model for fact in used.values()):
        return repair.slip != LETTER or not _may_be_estimate(repair, reading)
    if repair.slip == LETTER and _may_be_substitution(repair, reading):
        return False
    if is_named or key_of(left) in used and not setting.k:  # it may be defined anew
        return marks.size(right) >= LEAST_RESTATED and repair.slip != EXTRA
    if isinstance(right, tree.Number) and reading.symbols[0] and not _count(left, "integral"):
        return False
    size = setting.size + sum(marks.size(fact.body) > 2 for fact in used.values())
    return size >= LEAST_SIZE - (len(setting.at.sides) > 2) + (repair.slip in (LETTER, EXTRA))


def _may_be_estimate(repair: Repair, reading: Reading) -> bool:
    """Whether a mean or an estimate stands for a parameter that the link has nowhere."""
    old, new = str(repair.site.node[0]), str(repair.new[0])
    return bool(re.search("_(bar|hat)", old)) and is_greek(new) and new not in reading.setting.letters


def _may_be_substitution(repair: Repair, reading: Reading) -> bool:
    """Whether one letter has given way to another altogether, as it does where the prose says that they are equal."""
    own, other = (reading.setting.sides[k] for k in (repair.side, 1 - repair.side))
    old, origins = repair.site.node[0], reading.meaning.origins
    is_shared = old in marks.letters_in(other) or any(old in origins[name] for name in reading.symbols[1 - repair.side])
    if is_shared or _count(own, str(old)) > 1 or repair.new[0] in marks.letters_in(own):
        return False
    notes, at = reading.setting.notes, reading.setting.at
    is_in_chain = sum(old in marks.letters_in(side) for side in at.read_sides) > 1
    return is_in_chain or not notes.is_unheard_of(str(old), at) or notes.is_unheard_of(str(repair.new[0]), at)


def _contradicts_last_row(reading: Reading) -> bool:
    """Whether, in a display of bare formulas, it opens with the same name as the row above."""
    at = reading.setting.at
    fact = reading.meaning.used.get(key_of(at.head) or "") if at.head and reading.setting.k == 0 else None
    if fact is None or fact.entry is None or fact.entry.passage is not at.passage or fact.is_of_model:
        return False
    is_next = fact.entry.position == at.position - 1 and {*at.chain.relations, *fact.entry.chain.relations} == {"="}
    return is_next and at.chain.sides[0].line > fact.entry.chain.sides[0].line and not _ASIDE.search(at.passage.text)


def is_plainly_wrong(reading: Reading, is_likeliest: bool) -> bool:
    """With no repair at all."""
    setting = reading.setting
    if reading.status != FAILS or reading.meaning.stand_ins & {events.EVENTS, binders.SUBSETS}:
        return False
    if not any(reading.symbols) and marks.is_average(setting.sides[0]) and _contradicts_last_row(reading):
        return True
    if is_likeliest and _is_plain_algebra(reading):
        return True
    if not reading.is_supported or reading.meaning.has_arrays or _may_be_constrained(setting):
        return False
    return any(reading.lone.isdisjoint(reading.symbols[side]) and is_detour(setting, side) for side in (0, 1))


def _may_be_constrained(setting: Setting) -> bool:
    return setting.notes.is_constrained(set(setting.letters), setting.at)


def _is_plain_algebra(reading: Reading) -> bool:
    """Arithmetic; or, with the same letters on both sides, a step within a chain or a result of the section's model."""
    setting, meaning = reading.setting, reading.meaning
    if reading.lone or meaning.stand_ins or meaning.has_arrays or setting.relation != "=":
        return False
    if not all(map(str.isidentifier, reading.symbols[0])):
        return False
    if any(fact.entry for fact in meaning.used.values()):
        head = meaning.used.get(key_of(marks.likeliest(setting.sides[0])) or "")
        is_result = setting.at.position in setting.notes.declarations.claims or not marks.is_density(setting.sides[0])
        is_result = is_result and not any(_count(side, "integral") for side in setting.sides)  # whose range is a guess
        is_result = is_result and not any(map(may_take_a_rate, meaning.unnamed))
        return bool(head and head.is_of_model and is_result and reading.is_supported and reading.symbols[0])
    sizes, relations = [*map(marks.size, setting.sides)], setting.at.chain.relations
    if not reading.symbols[0]:
        left, right = (reading.values(side)[0] for side in reading.sides)
        return bool(abs(left - right) > ROUNDING * max(abs(left), abs(right))) and max(sizes) > 2
    has_lost_a_sum = len({_count(side, "sum") for side in setting.sides}) > 1  # whose value the prose may give
    if has_lost_a_sum or _may_be_constrained(setting):
        return False
    return len(relations) > 1 and "∝" not in relations and min(sizes) >= 4


def holds_for_bits(reading: Reading, has_repair: bool) -> bool:
    """Whether it holds where one letter is 0 or 1. So does a lost square: with a repair, the chapter has to say so."""
    setting = reading.setting
    declared = setting.models[0].declared
    is_said = bool(_BINARY.search(setting.at.passage.prose + setting.at.passage.text))
    for letter in setting.letters if setting.relation == "=" else ():
        law = declared[small(letter)].law if small(letter) in declared else None
        if has_repair and not (is_said or law and families_named(law.name[1:])[0].is_binary) or is_greek(letter):
            continue
        names = sorted(
            name for name in reading.symbols[0] | reading.symbols[1] if letter in reading.meaning.origins[name]
        )
        bits = {name: np.arange(k, k + COUNT) // (1 + k % 3) % 2 for k, name in enumerate(names)}
        points = Points({**reading.meaning.sizes, **bits})
        if bits and np.allclose(points.values(reading.sides[0]), points.values(reading.sides[1]), rtol=1e-9, atol=0):
            return True
    return False


def _count(node: Node, name: str) -> int:
    return sum(part[0] == name for part in marks.parts(node))
