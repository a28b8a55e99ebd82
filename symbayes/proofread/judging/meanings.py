"""One reading of a link: each side as a closed formula in numbers, under a set of choices.

Whatever the chapter leaves open is a choice, whose first option is the default. Each that a reading meets is recorded,
so that a search can try the others. A sample is written out at a small size, and what has no formula becomes a symbol.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from symbayes.algebra.lowering import FUNCTIONS
from symbayes.errors import CannotDerive
from symbayes.families import gaussian_family
from symbayes.families.family import Family, Form
from symbayes.notation import tree
from symbayes.notation.names import canonical
from symbayes.notation.tree import Node
from symbayes.proofread.judging import arrays, binders, customs, events
from symbayes.proofread.judging.binders import Scope
from symbayes.proofread.judging.laws import arguments_of, conventions_of, formula, of_entries
from symbayes.proofread.judging.setting import Setting
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.names import small
from symbayes.proofread.reading.notes import Fact, function_key, key_of
from symbayes.proofread.reading.writing import plain_text

Choices = Mapping[str, int]
EVERY_NAME = "every name"
"""The choice that makes a formula the default for each name that has one."""
ENTRIES = "entries"
NAMED, CONVENTION = "formula for ", "convention for "

CONSTANT_OF = "the constant of "  # before a kernel's key, as the name of a symbol
CONSTANTS = ("pi", "e", "inf")
MAX_NODES = 3000
_MATRIX = re.compile(r"(Sigma|Lambda|Omega|Psi|[A-Z])(?![a-z])")
_GREEK_MATRIX = re.compile(r"Sigma|Lambda|Omega|Psi")
_ONE = marks.number(1)


def kind_of(key: str) -> str:
    """A call's name; nothing for a letter."""
    return key.partition("(")[0] if key[0] == marks.APPLIED else ""


class Circular(Exception):
    """A formula leads back to its own name. The argument is the choice that closes the circle."""


class Meaning:
    def __init__(self, setting: Setting, choices: Choices) -> None:
        self.setting, self.choices = setting, choices
        self.met: dict[str, int] = {}  # each choice, with its number of options
        self.chosen: dict[str, int] = {}
        self.used: dict[str, Fact] = {}
        self.conventions: dict[str, Form] = {}
        self.unnamed: list[Family] = []  # those whose arguments are known only by their places
        self.sizes: dict[str, int] = {}
        self.origins: dict[str, frozenset[str]] = {}  # the chapter's letters on which each symbol depends
        self.kin: dict[str, str] = {}  # what the members of a sample, or the draws of a variable, have in common
        self.opened_by: dict[str, str] = {}  # the choice that would put a formula in a symbol's place
        self.special_cases: set[str] = set()  # the choices that put a value, a letter or a distant formula there
        self.stand_ins: set[str] = set()  # the kinds of operator that have given way to two weighted values
        self.weights: set[str] = set()  # the symbols for their weights
        self.opens_new: set[str] = set()  # the kinds of name that get their formula when an edit brings one in
        self.has_arrays = self.has_idle_average = False
        self.keeps_arrays = bool(choices.get(ENTRIES))  # or else each is one number
        self.top = Scope({})
        self._expanding: list[str] = []
        self.work = self.derivations = self._most = 0

    def choose(self, key: str, count: int, default: int = 0) -> int:
        if count < 2:
            return 0
        self.met[key], self.chosen[key] = count, min(self.choices.get(key, int(default)), count - 1)
        return self.chosen[key]

    def close(self, node: Node, scope: Scope) -> Node:
        """Remembered, so that an edited side costs only its changed parts."""
        if type(node) is tree.Number:
            return node
        if (known := scope.closed.get(id(node))) is None:
            self.work += 1
            known = scope.closed[id(node)] = node, self._closed(node, scope)
        return known[1]

    def side(self, node: Node) -> Node:
        self._most = self.work + MAX_NODES
        return self.close(node, self.top)

    def _closed(self, node: Node, scope: Scope) -> Node:
        if self.work > self._most:
            raise CannotDerive("written out, it is too long")
        if type(node) is tree.Name:
            return self._name(node, scope)
        if type(node) is tree.Call:
            return self._call(node, scope)
        close = partial(self.close, scope=scope)
        match node:
            case tree.Group((inner,)):
                return close(inner)
            case tree.Sum(parts, signs) | tree.Product(parts, signs) | tree.Compare(parts, signs):
                if self.setting.notes.has_arrays and isinstance(node, tree.Product):
                    self.has_arrays |= (
                        sum(isinstance(part, tree.Name) and self._may_be_matrix(part) for part in parts) > 1
                    )
                return type(node)(tuple(map(close, parts)), signs, node.span)
            case tree.Unary("'", operand):
                self.has_arrays = True
                return node._replace(operand=close(operand)) if self.keeps_arrays else close(operand)
            case tree.Unary("!", operand):
                return marks.call("Gamma", marks.total([close(operand), _ONE]))
            case tree.Unary("-", operand):
                return tree.Unary("-", close(operand), node.span)
            case tree.Binary("^", tree.Name("e"), exponent) if "e" not in scope.bound:
                return marks.call("exp", close(exponent))
            case tree.Binary("^" | "and" | "or" as sign, left, right):
                self.has_arrays |= isinstance(right, tree.Unary) and self._may_be_matrix(left)
                return tree.Binary(sign, close(left), close(right), node.span)
            case tree.Choice(then, condition, otherwise):
                return tree.Choice(close(then), close(condition), close(otherwise), node.span)
        raise CannotDerive("it is no formula in numbers")

    def _call(self, node: tree.Call, scope: Scope) -> Node:
        name = node.name
        if node.square:
            return self._member(node, scope)
        if name[0] == marks.EITHER:
            return self.close(node.arguments[self.choose(name, len(node.arguments))], scope)
        if name[0] == marks.LAW:
            return self._density(node, scope)
        if name[0] == marks.APPLIED:
            return self._applied(node, scope)
        if name in marks.BINDERS and len(node.arguments) > 1:
            return binders.closed(self, node, scope)
        if name in ("det", "trace") or name == "abs" and self._may_be_matrix(node):
            self.has_arrays = True
            inner = self.close(node.arguments[0], scope)
            return marks.call(name.replace("abs", "det"), inner) if self.keeps_arrays else inner
        is_known = name in ("I", "min", "max") or FUNCTIONS.get(name, (0,))[0] == len(node.arguments)
        if not is_known or node.conditions:
            return self.unknown(node, scope)
        arguments = [self.close(part, scope) for part in node.arguments]
        if name == "binomial":  # by gamma functions, since the values need not be whole
            tops = (*arguments, marks.total(arguments, "-"))
            return marks.product([marks.call("Gamma", marks.total([top, _ONE])) for top in tops], "/")
        return marks.call(name, *arguments)

    def _may_be_matrix(self, *nodes: Node) -> bool:
        pattern = _MATRIX if self.setting.notes.has_arrays else _GREEK_MATRIX
        return any(map(pattern.match, marks.letters_in(*nodes)))

    def _name(self, node: tree.Name, scope: Scope) -> Node:
        name = self._spelled(node.name) if node.name[0].isupper() else node.name
        if name in scope.bound:
            return scope.bound[name]
        if name not in scope.named:
            scope.named[name] = self._unbound(node, name, scope)
        return scope.named[name]

    def _unbound(self, node: tree.Name, name: str, scope: Scope) -> Node:
        if name in CONSTANTS and (name != "pi" or not self.choose("pi", 2)):
            return node
        if re.fullmatch(r"I(_[a-z]|\d)?", name) and self.setting.notes.has_arrays and not self.choose("identity", 2):
            self.has_arrays = True
            return arrays.IDENTITY if self.keeps_arrays else _ONE
        facts = (
            []
            if name in self.setting.varying or name in self.setting.arguments and self.setting.is_shared(name)
            else self.setting.facts(node, name)
        )
        if (
            facts
            and (first := facts[0](self))
            and (first.is_special_case(self.setting.at) or not self.setting.notes.is_near(first, self.setting.at))
        ):
            self.special_cases.add(NAMED + name)
        return self._opened(name, facts, (), scope) or self.symbol(name, {name}, scope, NAMED + name)

    def _spelled(self, name: str) -> str:
        return (
            small(name)
            if small(name) != name and small(name) in self.setting.values and self.choose("capitals", 2)
            else name
        )

    def _member(self, node: tree.Call, scope: Scope) -> Node:
        places = tuple(
            scope.bound.get(part[0], part) if isinstance(part, tree.Name) else part for part in node.arguments
        )
        key, stem = key_of(node) or "", self._spelled(node.name)
        name = canonical("_".join([stem, *(binders.place_text(place, scope) for place in places)]))
        if name in scope.bound:
            return scope.bound[name]
        opened = self._opened(key, self.setting.facts(node, key), places, scope)
        return opened or self.symbol(name, {stem, name}, scope, NAMED + key)

    def symbol(self, name: str, letters: set[str], scope: Scope, choice: str = "") -> Node:
        """Within an average, what is random has a value for each draw."""
        name = "pi_value" if name == "pi" else name
        if scope.draw and name not in self.sizes and not (letters - {name} or letters) <= self.setting.constants:
            name += scope.draw
        self.origins[name], self.kin[name] = frozenset(letters), choice or name
        if choice in self.met:
            self.opened_by[name] = choice
        return marks.name(name)

    def twin(self, symbol: str, name: str) -> Node:
        """Another value of the same thing."""
        self.origins[name], self.kin[name] = self.origins[symbol], self.kin[symbol]
        self.opened_by.update({name: self.opened_by[symbol]} if symbol in self.opened_by else {})
        return marks.name(name)

    def unmade_choice(self, node: Node) -> str:
        """The choice that would put a formula in its place, if there is one."""
        choice = NAMED + (key_of(marks.likeliest(node)) or "")
        return choice if self.chosen.get(choice) == 0 else ""

    def weight(self, name: str) -> Node:
        self.weights.add(name)
        return self.symbol(name, set(), self.top)

    def _formula_chosen(self, key: str, count: int) -> int:
        default = self.chosen.get(NAMED + key, kind_of(key) in self.opens_new or self.choices.get(EVERY_NAME, 0))
        return self.choose(NAMED + key, count + 1, default)

    def _opened(
        self, key: str, facts: list[Callable[[Meaning], Fact | None]], arguments: tuple[Node, ...], scope: Scope
    ) -> Node | None:
        """The formula that is chosen for it, if one is."""
        chosen = self._formula_chosen(key, len(facts))
        fact = next(filter(None, (find(self) for find in facts[chosen - 1 :])), None) if chosen else None
        if fact is None:
            return None
        if key[0] != marks.APPLIED and fact.is_special_case(self.setting.at) and not self._needs(key, fact):
            return None
        if key in self._expanding:
            raise Circular(NAMED + self._expanding[-1])
        self.used[key] = fact
        self._expanding.append(key)
        try:
            body = self.close(fact.body, scope.binding(dict(zip(fact.parameters, arguments, strict=False))))
        finally:
            self._expanding.pop()
        return marks.product([self.symbol(CONSTANT_OF + key, set(), self.top), body]) if fact.is_kernel else body

    def _needs(self, name: str, special_case: Fact) -> bool:
        """It is taken only where one side needs it. Another section's value could make any slip vanish."""
        setting = self.setting
        is_stale = not (marks.letters_in(special_case.body) or setting.notes.is_near(special_case, setting.at))
        if is_stale and name not in setting.letters and all(map(marks.letters_in, setting.sides)):
            return False
        return NAMED + name in self.choices and not setting.is_shared(name)

    def _applied(self, node: tree.Call, scope: Scope) -> Node:
        key = key_of(node) or ""
        facts = self.setting.facts(node, key)
        if facts and self._formula_chosen(key, len(facts)):
            parts = (*node.arguments, *node.conditions) if function_key(node) else ()
            are_values = all(not isinstance(part, tree.Compare) for part in parts)
            arguments = tuple(self.close(part, scope) for part in parts) if are_values else ()
            if (opened := self._opened(key, facts, arguments, scope)) is not None:
                return opened
        if marks.head_of(node) in marks.AVERAGES and (average := binders.average(self, node, scope)) is not None:
            return average
        if (chance := events.chance(self, node, scope)) is not None:
            return chance
        self.stand_ins.update([binders.SUBSETS] if node.name.startswith(marks.AMONG) else [])
        if marks.is_density(node) and (complement := customs.complement_of(node)) is not None:
            return self.close(complement, scope)
        if marks.is_density(node) and node.name[1:] == marks.head_of(node) and self.setting.has_events:
            return self._by_joint_densities(node, scope)
        return self.unknown(node, scope, NAMED + key)

    def _by_joint_densities(self, node: tree.Call, scope: Scope) -> Node:
        """A conditional density is a ratio of joint ones, so that Bayes' theorem needs no model."""

        def joint(parts: tuple[Node, ...], scope: Scope) -> Node:
            events: list[Any] = [each for part in parts for each in (part[1:3] if part[0] == "and" else (part,))]
            named = {plain_text(part): part for part in events}
            whole = marks.call(f"{marks.APPLIED}p", *(named[text] for text in sorted(named)))
            if (integral := self.setting.integral_without(marks.letters_in(whole))) is not None:  # it is a marginal
                variable = integral.arguments[1]
                return binders.two_values(self, integral, scope, partial(joint, (*parts, variable)))
            return self.unknown(whole, scope, NAMED + (key_of(node) or ""))

        sets = [node.arguments + node.conditions, node.conditions]
        return marks.product([joint(parts, scope) for parts in sets if parts], "/")

    def unknown(self, node: tree.Call, scope: Scope, choice: str = "") -> Node:
        """A symbol, which is the same wherever the call is."""
        letters = set(marks.letters_in(node))
        bound = {
            name: plain_text(scope.bound[name]).removesuffix(scope.draw)
            for name in sorted(letters)
            if name in scope.bound
        }
        if any(scope.running.intersection(marks.letters_in(scope.bound[name])) for name in bound):
            raise binders.NoFormula
        if (
            marks.is_kind(node, marks.APPLIED)
            and len(node.arguments) == 1
            and (pair := tree.as_named(node.arguments[0]))
        ):
            node = node._replace(arguments=pair[1:]) if pair[0][0].isupper() else node  # p(X = 1) is p(1)
        text = plain_text(node, lambda name: bound.get(name, name), " ")
        if node.name[0] == marks.UNREAD and bound:
            text += f" at {', '.join(bound.values())}"
        for name in bound:
            letters |= {letter for part in marks.letters_in(scope.bound[name]) for letter in self.origins.get(part, ())}
        return self.symbol(text, letters, scope, choice)

    def convention(self, law: tree.Call) -> tuple[Family, Form] | None:
        options = conventions_of(law)
        stated = self.setting.notes.conventions.get(law.name[1:])
        options = [pair for pair in options if tuple(pair[1].names) == stated] or options
        if not options:
            return None
        habit = self.setting.habits.get(key := CONVENTION + law.name[1:])
        family, form = options[self.choose(key, len(options), habit.option if habit else 0)]
        if not any(map(tree.as_named, law.conditions)):
            self.unnamed.append(family)
        if len(options) > 1:
            self.conventions[law.name[1:]] = form
        return family, form

    def _density(self, law: tree.Call, scope: Scope) -> Node:
        if len(law.arguments) == 1 and (written := of_entries(law)) is not None:
            return self.close(written, scope)
        if len(law.arguments) != 1 or (chosen := self.convention(law)) is None:
            return self.unknown(law, scope)
        family, form = chosen
        parts = {**arguments_of(law, form), "x": law.arguments[0]}
        if family.support.startswith("-inf") and self._may_be_matrix(*law.conditions):
            self.has_arrays = True
            if self.keeps_arrays and family.is_gaussian:
                form = gaussian_family(of_vectors=True).forms["precision" in form.names]
                parts = {**dict(zip([*form.names, "x"], parts.values(), strict=True)), "k": marks.number(arrays.SIZE)}
        values = {name: self.close(part, scope) for name, part in parts.items()}
        return self.close(formula(form.density), Scope({**values, "pi": marks.name("pi")}))
