"""What a chapter says of its names, wherever it says it: definitions, results and sizes, beside its model."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from symbayes.notation import tree
from symbayes.notation.names import canonical
from symbayes.notation.tree import Node
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.chains import DEFINES
from symbayes.proofread.reading.declarations import Declarations
from symbayes.proofread.reading.entries import Entry, mentioned_in
from symbayes.proofread.reading.names import is_greek, small, stem_of
from symbayes.proofread.reading.usage import Usage
from symbayes.proofread.reading.writing import plain_text
from symbayes.sources.chapters import Passage

MAX_EARLIER, MAX_LATER = 4, 2

_DEFINES = re.compile(r"(?i)\b(where|with|let|setting|given by|defin\w+|denot\w+|writ\w+|using)\b|^\W*(and\W*)?$")
_INDEPENDENCE = re.compile(r"independen|uncorrel|random sample|\bi\.?i\.?d\b")
_SIZE = "[a-zDKMN]"
_DIMENSIONS = re.compile(
    rf"^\s*({_SIZE}|1) *\\times *({_SIZE}|1)\s*$|R\}}?\^\{{?({_SIZE})\b(?: *\\times *({_SIZE}))?|\bI_\{{?({_SIZE})\b"
)


class Fact(NamedTuple):
    """A formula for a name, a member or a call. That of a density may hold only up to a constant."""

    body: Node
    parameters: tuple[str, ...] = ()
    entry: Entry | None = None  # none for what goes without saying
    is_kernel: bool = False
    is_of_model: bool = False
    is_inverse: bool = False  # read from right to left, as that for σ² from τ = 1/σ²

    def is_special_case(self, at: Entry) -> bool:
        """Whether it is a value, another letter, a supposition, or what a later step solves for: no definition."""
        if not marks.letters_in(self.body) or marks.variable_of(self.body) is not None:
            return True
        if self.entry is None or self.entry.passage is at.passage:
            return False
        prose = self.entry.passage.prose
        return self.entry.is_supposed or self.entry.position > at.position and not _DEFINES.search(prose[-80:])


@marks.remembered
def key_of(node: Node) -> str | None:
    """Under which a formula for it is noted. The arguments of a density or an average are part of that."""
    if isinstance(node, tree.Name):
        return node.name
    if marks.is_member(node):
        return f"{node.name}[{len(node.arguments)}]"
    if not marks.is_kind(node, marks.APPLIED):
        return None
    key = f"{node.name}({', '.join(map(plain_text, node.arguments))} | {sorted(map(plain_text, node.conditions))})"
    return key.replace(", i, 1, n)", ", i)")  # a sum's usual range may go unsaid


def function_key(node: tree.Call) -> str | None:
    """Under which it is noted as a function of its arguments."""
    is_query = node.name[1:] in ("p", "pi", "xi") or marks.head_of(node) in marks.AVERAGES
    return None if is_query else f"{node.name}/{len(node.arguments)}/{len(node.conditions)}"


def bare_key(node: tree.Call) -> str | None:
    """Under which a function of variables is noted for where some or all of them are left out."""
    is_plain = not node.square and function_key(node) and node.name[1:].isidentifier() and not marks.is_density(node)
    are_variables = all(marks.variable_of(part) and not marks.is_member(part) for part in marks.children(node))
    return canonical(node.name[1:]) if is_plain and are_variables else None


class Notes:
    def __init__(self, entries: Sequence[Entry], usage: Usage, passages: Sequence[Passage]) -> None:
        self.usage, self._entries, self._passages = usage, entries, passages
        self.declarations = Declarations()
        self.doubted: set[int] = set()  # the positions of chains that have a wrong link
        self.conventions: dict[str, tuple[str, ...]] = {}  # those that a statement has settled
        sides = (side for entry in entries for side in entry.read_sides)
        self.has_arrays = any(part[0] in ("'", "det", "trace") for side in sides for part in marks.parts(side))
        self.dimensions = _dimensions(passages)
        self._facts: dict[str, list[Fact]] = defaultdict(list)
        self._constraints: dict[int, list[set[str]]] = defaultdict(list)
        self._independent = {each.section for each in passages if _INDEPENDENCE.search(each.prose + each.text)}
        self._sizes: dict[str, list[tuple[int, Node]]] = defaultdict(list)
        following = {id(first): second for first, second in zip(passages, passages[1:], strict=False)}
        for entry, next_entry in zip(entries, [*entries[1:], None], strict=False):
            self._note_sizes(entry)
            self._note_facts(entry)
            self._note_constraint(entry)
            after = following.get(id(entry.passage))
            context = entry.passage.text + (after.text if after and len(after.prose) < 40 else "")
            self.declarations.note(entry, context, next_entry)
            if claim := self.declarations.claims.get(entry.position):
                self._note(claim[0], Fact(claim[1], (), entry))
            for each in self.declarations.made.get(entry.position, ()):
                self._sizes[each.name] += [(entry.position, marks.name(each.size))] if each.size else []

    def facts(self, key: str | None, at: Entry, may_follow: bool = True) -> list[Fact]:
        """The likeliest first: those of the section before and after the chain, then those further off."""
        found = [fact for fact in self._facts.get(key or "", ()) if _reaches(fact, at)]
        earlier = [fact for fact in reversed(found) if _position(fact) < at.position]
        later = [fact for fact in found if _position(fact) > at.position and may_follow]
        near = [fact for fact in later if fact.entry and fact.entry.passage.section == at.passage.section]
        at_once = [fact for fact in near if _position(fact) <= at.position + marks.MAX_AHEAD]
        ranked = [*_distinct(earlier)[:MAX_EARLIER], *_distinct(later)[:MAX_LATER]]

        def rank(fact: Fact) -> tuple[bool, ...]:
            is_far = not self.is_near(fact, at)
            is_old_value = is_far and not marks.letters_in(fact.body)
            return is_far, self.is_doubted(fact, at), is_old_value, fact not in at_once and fact in later

        return _distinct(sorted(ranked, key=rank))

    def is_unheard_of(self, letter: str, at: Entry) -> bool:
        """Whether nothing else in the chapter has this letter, not even a mention in the prose."""
        others = (side for entry in self._entries if entry is not at for side in entry.read_sides)
        if any(letter in marks.letters_in(side) for side in others):
            return False
        return letter not in self._mentioned

    @cached_property
    def _mentioned(self) -> set[str]:
        chained = {id(entry.passage) for entry in self._entries}
        return {name for each in self._passages if id(each) not in chained for name in mentioned_in(each, self.usage)}

    def has(self, key: str | None) -> bool:
        return key in self._facts

    def siblings(self, letter: str, at: Entry) -> list[str]:
        """The letters that the section defines, and that have its stem or its subscript."""
        stem, names = stem_of(letter), filter(str.isidentifier, self._facts)
        suffix = letter.removeprefix(stem)
        alike = (
            name for name in names if stem_of(name) == stem or suffix and name.removeprefix(stem_of(name)) == suffix
        )
        return [name for name in alike if any(self.is_near(fact, at) for fact in self._facts[name])]

    def is_near(self, fact: Fact, at: Entry) -> bool:
        """What is defined by `:=` outlasts its section."""
        if fact.entry is None:
            return True
        is_lasting = fact.entry.passage.section == at.passage.section or fact.entry.chain.relations[0] == DEFINES
        return is_lasting and not self.is_doubted(fact, at)

    def is_doubted(self, fact: Fact, at: Entry) -> bool:
        """No refutation rests on a chain that is wrong itself, or on what comes much later and is no definition."""
        if (entry := fact.entry) is None:
            return False
        is_ahead = entry.position > at.position + marks.MAX_AHEAD
        is_defined = entry.passage.section == at.passage.section and entry.head and marks.variable_of(entry.head)
        return entry.position in self.doubted or is_ahead and not is_defined

    def is_constrained(self, letters: set[str], at: Entry) -> bool:
        """Whether the section has an equation that ties some of these letters, as in `p + q = 1`."""
        return any(own <= letters for own in self._constraints.get(at.passage.section, ()))

    def says_independent(self, at: Entry) -> bool:
        return at.passage.section in self._independent

    def size_of(self, sample: str, at: Entry) -> Node | None:
        kin = (pair for name, pairs in self._sizes.items() if stem_of(name) == stem_of(sample) for pair in pairs)
        sizes = self._sizes.get(small(sample)) or [*kin] * is_greek(sample)
        return min(sizes, key=lambda pair: abs(pair[0] - at.position))[1] if sizes else None

    def _note_sizes(self, entry: Entry) -> None:
        for node in (part for side in entry.read_sides for part in marks.parts(side)):
            if isinstance(node, tree.Call) and node.name in ("sum", "prod") and len(node.arguments) == 4:
                body, index, _, last = node.arguments
                for member in filter(marks.is_member, marks.parts(body)):
                    if member.arguments[0][0] == index[0] and isinstance(last, tree.Name):
                        self._sizes[small(member.name)].append((entry.position, last))

    def _note_constraint(self, entry: Entry) -> None:
        sides = entry.read_sides
        if entry.chain.relations == ["="] and len(sides) == 2 and key_of(marks.likeliest(sides[0])) is None:
            has_calls = any(marks.is_kind(part, marks.APPLIED) for side in sides for part in marks.parts(side))
            is_tie = not has_calls or not all(map(marks.letters_in, sides))
            letters = set(marks.letters_in(*sides)) - self.usage.indices if is_tie else set()
            self._constraints[entry.passage.section] += [letters] if letters else []

    def _note_facts(self, entry: Entry) -> None:
        relations = entry.chain.relations
        for k, side in enumerate(entry.sides):
            if isinstance(side, str) or entry.chain.is_condition:
                continue
            others = []
            for j, other in enumerate(entry.sides):
                between = set(relations[min(j, k) : max(j, k)])
                if j != k and not isinstance(other, str) and between <= {"=", DEFINES, "∝"}:
                    others.append(Fact(other, (), entry, "∝" in between))
            if k and marks.variable_of(side):  # a result may be a letter of the model, which this does not define
                is_parameter = any(marks.variable_of(side) in each.parents for each in self.declarations.model.values())
                others = [fact._replace(is_inverse=True) for fact in others if not is_parameter and _openness(fact) < 2]
            # The last side is the simplest, unless it leans on something else; the best is noted last.
            ranked = sorted(others, key=lambda fact: -_openness(fact))
            general = [fact for fact in ranked[:-2] if marks.letters_in(fact.body)]
            is_worked_out = not marks.letters_in(*(fact.body for fact in ranked[-2:]))
            for fact in [*general[-1:], ranked[-1]] if is_worked_out and general else ranked[-2:]:
                self._note(marks.likeliest(side), fact)

    def _note(self, target: Node, fact: Fact) -> None:
        if marks.is_square(target):
            target, fact = marks.likeliest(target.left), fact._replace(body=marks.call("sqrt", fact.body))
        body = marks.likeliest(fact.body)
        if isinstance(target, tree.Name) and (other := marks.reciprocal_of(body)) is not None and not fact.is_inverse:
            self._note(other, fact._replace(body=marks.product([marks.number(1), target], "/"), is_inverse=True))
        key = key_of(target)
        if key is None or key in ("e", "inf") or key in map(key_of, marks.parts(fact.body)):
            return
        if isinstance(target, tree.Call):
            arguments = (*target.arguments, *target.conditions)
            names = tuple(part.name for part in arguments if isinstance(part, tree.Name))
            general = key if target.square else function_key(target)
            if general and len(set(names)) == len(arguments) and not fact.is_kernel:
                self._facts[general].append(fact._replace(parameters=names))
            if (bare := bare_key(target)) and not fact.is_kernel:
                self._facts[bare].append(fact)
        if not marks.is_member(target) and (isinstance(target, tree.Call) or not fact.is_kernel):
            self._facts[key].append(fact)


def _reaches(fact: Fact, at: Entry) -> bool:
    """Another section is of use only if it is earlier, and its chain opens with the name."""
    if fact.entry is None or fact.entry.position == at.position:
        return False
    is_lasting = fact.entry.position < at.position and not fact.is_inverse
    return is_lasting or fact.entry.passage.section == at.passage.section


def _position(fact: Fact) -> int:
    return fact.entry.position if fact.entry else -1


def _distinct(facts: list[Fact]) -> list[Fact]:
    found: dict[object, Fact] = {}
    for fact in facts:
        found.setdefault(plain_text(fact.body), fact)
    return list(found.values())


def _openness(fact: Fact) -> int:
    calls = (part for part in marks.parts(fact.body) if isinstance(part, tree.Call))
    is_alone = key_of(marks.likeliest(fact.body)) is not None
    return 2 * any(call.name[0] in "@#" or call.name == "integral" for call in calls) + fact.is_kernel + is_alone


def _dimensions(passages: Sequence[Passage]) -> frozenset[str]:
    def found() -> Iterator[str]:
        for passage, following in zip(passages, [*passages[1:], None], strict=False):
            yield from (letter for match in _DIMENSIONS.findall(passage.text) for letter in match)
            if following and re.match(r"-?(dim|variate|vector)", following.prose):
                yield passage.text.strip()

    return frozenset(filter(str.isalpha, found()))
