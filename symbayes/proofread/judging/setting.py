"""A link in its place: what is known there, and what all its readings share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from symbayes.families import families_named
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.proofread.judging import customs, events
from symbayes.proofread.judging.models import Model
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.declarations import Declared
from symbayes.proofread.reading.entries import Entry
from symbayes.proofread.reading.names import is_greek, small
from symbayes.proofread.reading.notes import Fact, Notes, bare_key, function_key, key_of
from symbayes.proofread.reading.writing import plain_text

if TYPE_CHECKING:
    from symbayes.proofread.judging.meanings import Meaning

Finder = Callable[["Meaning"], Fact | None]


class Habit(NamedTuple):
    """A family's convention, which this chain needed."""

    option: int
    spelled: str
    entry: Entry


class Setting:
    """`habits` are the conventions that the chapter's links have needed so far.

    `k` is the place of the left side in its chain, if the right side is the next.
    """

    def __init__(
        self,
        sides: tuple[Node, Node],
        relation: str,
        at: Entry,
        notes: Notes,
        habits: dict[str, Habit],
        k: int | None = None,
    ) -> None:
        self.sides = sides = customs.without_antiderivative(*customs.in_common_terms(*sides))
        self.relation, self.at, self.notes, self.habits, self.k = relation, at, notes, habits, k
        self.size = sum(map(marks.size, sides))
        self.keys = [key_of(marks.likeliest(side.left if marks.is_square(side) else side)) for side in sides]
        self.is_restated = False  # an earlier chain has this very link
        self.has_kernel = False  # it has a density that is known only up to a constant
        self.detours: dict[int, bool] = {}
        self.is_variable_named = False  # of a `∝`, by a density or a function
        self.ways_to_vary = self._ways_to_vary() if relation != "=" else []
        self.varying = self.ways_to_vary[0] if self.ways_to_vary else frozenset()
        calls = [[part for part in marks.parts(side) if isinstance(part, tree.Call)] for side in sides]
        self._integrals = [[call for call in own if marks.is_integral(call)] for own in calls]
        self.are_integrands_compared = all(self._integrals)
        self.are_averages_compared = all(any(map(marks.is_average, own)) for own in calls)
        densities = [call for own in calls for call in own if marks.is_density(call)]
        self.has_events = any(
            call.conditions or call.arguments[1:] or any(isinstance(part, tree.Compare) for part in call.arguments)
            for call in densities
        )
        has_covariance = any(call.name.startswith(marks.APPLIED + "Cov") for own in calls for call in own)
        self.may_be_independent = self.are_averages_compared and not has_covariance and notes.says_independent(at)
        self._facts: dict[str, list[Finder]] = {}
        self._labels: dict[str, str] = {}
        self._draws: dict[str, str] = {}

    @cached_property
    def models(self) -> list[Model]:
        found = self.notes.declarations.models(self.at)
        members = {part.name for part in self.parts if marks.is_member(part)}
        alone = {
            name: each._replace(subject=marks.name(name))
            for name, each in found[0].items()
            if marks.is_member(each.subject)
        }
        if alone and not members:  # its letter may stand for one observation
            found.append(found[0] | alone)
        if repeated := self._as_samples(found[0], members):
            found.insert(0, found[0] | repeated)
        return [Model(declared, self.notes, self.at) for declared in found]

    def _as_samples(self, declared: Declared, members: set[str]) -> Declared:
        """The law of one observation may be meant for a sample. In an average, its letter may be their total."""
        averages = (part for part in self.parts if marks.is_average(part))
        averaged = marks.letters_in(*(body for call in averages for body in call.arguments))
        means = [name for name in self.letters if "_bar" in name]
        samples, others = (
            {small(name.partition("_bar")[0]) for name in names} for names in ((*members, *means), averaged)
        )
        return {
            name: each._replace(subject=tree.Call(name, (marks.name("i"),), (), True, marks.NOWHERE))
            for name, each in declared.items()
            if name in samples - others and isinstance(each.subject, tree.Name) and not is_greek(name)
        }

    @cached_property
    def parts(self) -> list[Node]:
        return [part for side in self.sides for part in marks.parts(side)]

    @cached_property
    def letters(self) -> list[str]:
        return marks.letters_in(*self.sides)

    @cached_property
    def random_letters(self) -> list[str]:
        """Those of its inequalities; none if a model has one of them discrete."""
        found, declared = events.random_letters(*self.sides), self.models[0].declared
        laws = (declared[name].law for name in map(small, found) if name in declared)
        return [] if any(families_named(law.name[1:])[0].discrete for law in laws) else found

    @cached_property
    def dimensions(self) -> list[str]:
        """Those that the prose names, a likely power of 2π, and the usual letters."""
        powers = (
            part for part in self.parts if isinstance(part, tree.Binary) and marks.letters_in(part.left) == ["pi"]
        )
        exponents = {*marks.letters_in(*(power.right for power in powers))} & {*"NmMDKJTqrs"}
        return sorted({*self.notes.dimensions, *exponents, *"npkdv"})

    @cached_property
    def values(self) -> set[str]:
        """The small letters for which a capital may stand."""
        declared = {name + suffix for name in self.models[0].declared for suffix in ("", "_bar")}
        return declared | set(self.letters)

    @cached_property
    def constants(self) -> set[str]:
        """The letters that are free outside every average, the chain's arguments, and the sizes."""

        def outside(node: Node) -> Node | None:
            return marks.call("E", *node.conditions) if isinstance(node, tree.Call) and marks.is_average(node) else None

        sides = [tree.rewritten(side, outside) for side in self.sides]
        totals = (part for side in sides for part in marks.parts(side) if marks.is_integral(part))
        bound = {str(total.arguments[1][0]) for total in totals}
        bound -= {name for name in bound if any(marks.has_free(side, name) for side in sides)}
        return {*marks.letters_in(*sides), *filter(is_greek, self.arguments), "n", "i", "j"} - bound

    @cached_property
    def arguments(self) -> set[str]:
        """The letters in which the chain is a function. A value that one takes elsewhere does not hold here."""
        head = self.sides[0] if self.at.position in self.notes.declarations.claims else self.at.head
        if head is None or not marks.is_kind(head, marks.APPLIED) or marks.head_of(head) in marks.AVERAGES:
            return set()
        return {name for name in map(marks.variable_of, head.arguments) if name}

    def may_be_random(self, name: str) -> bool:
        return name not in ("n", "p", "e", "pi") or any(name in model.declared for model in self.models)

    def is_shared(self, name: str) -> bool:
        return all(name in marks.letters_in(side) for side in self.sides)

    def sizes_of(self, sample: str) -> list[Node]:
        """The one that is said nearest, and any other letter of the link that is usual for a size."""
        said = self.notes.size_of(sample, self.at)
        usual: list[Node] = [
            marks.name(name) for name in "nNmMTKJ" if name in self.letters and (said is None or name != said[0])
        ]
        is_settled = said is not None and said[0] in self.letters
        return [said] if said and is_settled else [said, *usual] if said else usual or [marks.name("n")]

    def integral_without(self, letters: list[str]) -> tree.Call | None:
        """One of the link's integrals of a density, whose variable is not among these."""
        for integral in (call for own in self._integrals for call in own):
            name = marks.variable_of(integral.arguments[1])
            if name not in letters and any(
                name in marks.letters_in(*part.arguments) for part in _within(integral) if marks.is_density(part)
            ):
                return integral
        return None

    def weightings(self, variable: Node) -> list[tree.Call]:
        """The unknown densities against which the link integrates over it."""
        totals = (part for part in self.parts if isinstance(part, tree.Call))
        own = (
            call for call in totals if customs.is_total(call) and tree.form(call.arguments[1]) == tree.form(variable)
        )
        found = (call for total in own if customs.is_whole(total) for call in customs.densities_in(total))
        # A conditional density is a ratio of joint ones, which integrates to one as it is.
        kept = (call for call in found if call.name == "@q" or marks.is_density(call) and not self.has_events)
        return list({key_of(call): call for call in kept}.values())

    def label_of(self, variable: str, ends: list[str]) -> str:
        """Integrals between the same limits share their two values, whatever they call the variable."""
        calls = [call for own in self._integrals for call in own]
        is_by_range = all(len(call.arguments) == 4 and not any(map(marks.is_integral, _within(call))) for call in calls)
        name = re.sub(r"\W.*", "", variable)
        if ends and is_by_range:
            return self._labels.setdefault(str(ends), name if name not in self._labels.values() else f"{name}_other")
        return name

    def draw_of(self, average: tree.Call) -> str:
        key = f"{average.name.partition('_')[2]}{sorted(map(plain_text, average.conditions))}"
        return self._draws.setdefault(key, f"_draw{'s' * len(self._draws)}")

    def facts(self, node: Node, key: str) -> list[Finder]:
        """Ways to find a formula for a name or a call, the likeliest first."""
        if key not in self._facts:
            self._facts[key] = list(self._finders(node, key))
        return self._facts[key]

    def _finders(self, node: Node, key: str) -> Iterator[Finder]:
        keys = self.keys
        is_side = key in keys
        found = self.notes.facts(
            key, self.at, may_follow=not is_side or key != keys[0] and not marks.is_kind(node, marks.APPLIED)
        )
        if marks.is_kind(node, marks.APPLIED):
            if not any(
                each.entry.passage.section == self.at.passage.section for each in self.models[0].declared.values()
            ):
                near = [
                    fact for fact in found if self.notes.is_near(fact, self.at) and not is_side and not fact.is_kernel
                ]
                yield from (partial(_stated, fact) for fact in near)  # before a model from another section
                found = [fact for fact in found if fact not in near]
            for model in self.models if self.at.position not in self.notes.declarations.made else ():
                yield from (partial(self._answer, model, query) for query in self._queries(model, node))
            is_density = marks.is_density(node) and node.name == "@f" and marks.variable_of(node.arguments[0])
            found += [] if is_density or found else self.notes.facts(function_key(node), self.at, not is_side)
            found = found or self._with_fewer_arguments(node, not is_side)
            for head in marks.DENSITIES if node.name[1:] in marks.DENSITIES and node.conditions else ():
                found = found or self.notes.facts(key_of(node._replace(name=marks.APPLIED + head)), self.at, False)
        found = [*customs.unsaid(node, key, self.notes, self.sides), *found]
        if is_side:  # to say it again is no evidence
            other = plain_text(self.sides[1 - keys.index(key)])
            fresh = [fact for fact in found if other not in (plain_text(fact.body), plain_text(fact.body)[5:-1])]
            self.is_restated, found = self.is_restated or len(fresh) < len(found), fresh
        for fact in found:
            if not fact.is_kernel or self.relation != "=":
                yield partial(_stated, fact)
            self.has_kernel |= fact.is_kernel and not is_side

    def _queries(self, model: Model, node: tree.Call) -> list[tree.Call]:
        """A variable that also stands outside the averages is held fixed in them."""
        inside = marks.letters_in(*node.arguments) if marks.is_average(node) and not node.conditions else []
        fixed = tuple(marks.name(name) for name in inside if name in self.constants and is_greek(name))
        is_held = any(name.name in model.declared for name in fixed)
        return [*(model.ways(node._replace(conditions=fixed)) if is_held else ()), *model.ways(node)]

    def _with_fewer_arguments(self, node: tree.Call, may_follow: bool) -> list[Fact]:
        """As `L(θ)` is `L(θ; x)`."""
        own = {*marks.letters_in(*node.arguments)}
        heads = (
            (fact, fact.entry and fact.entry.head) for fact in self.notes.facts(bare_key(node), self.at, may_follow)
        )
        return [
            fact
            for fact, head in heads
            if head
            and marks.is_kind(head, marks.APPLIED)
            and head.name == node.name
            and own <= {*marks.letters_in(head)}
        ]

    def _answer(self, model: Model, query: tree.Call, meaning: Meaning) -> Fact | None:
        before = model.derivations
        fact = model.answer(query, meaning.convention, self.relation != "=")
        meaning.derivations += model.derivations - before
        return fact

    def _ways_to_vary(self) -> list[frozenset[str]]:
        """The letters in which a `∝` may be meant. A density of data may be a likelihood."""
        calls = (
            part for side in self.at.read_sides for part in marks.parts(side) if marks.is_kind(part, marks.APPLIED)
        )
        head = next((call for call in calls if call.arguments and marks.letters_in(*call.arguments)), None)
        if head is None or not (marks.is_density(head) or head is self.at.head):
            shared = set(marks.letters_in(self.sides[0])) & set(marks.letters_in(self.sides[1])) - {"e", "pi", "i"}
            if head is not None and marks.head_of(head) in (*"fghq",):  # a kernel, in its own arguments
                shared = {name for name in marks.letters_in(*head.arguments) if is_greek(name)} & shared or shared
            return [frozenset([name]) for name in sorted(shared, key=lambda name: (not is_greek(name), name))]
        self.is_variable_named = True
        own, given = ({*marks.letters_in(*parts)} - {"i", "j"} for parts in (head.arguments, head.conditions))
        greek = set(filter(is_greek, own))
        if greek == own or not greek and "p" in own:
            ways = [own] if "p" not in own or len(own) == 1 else [own, {"p"}]
        elif greek:
            ways = [greek, own - greek]
        else:
            parameters = [{name} for name in sorted(given) if is_greek(name) or name == "p"]
            ways = [set().union(*parameters), own, *parameters] if parameters else [own, given]
        return list(dict.fromkeys(frozenset({*way, *map(small, way)}) for way in ways if way))


def _stated(fact: Fact, _: Meaning) -> Fact:
    return fact


def _within(call: tree.Call) -> Iterator[Node]:
    return marks.parts(call.arguments[0])
