"""Answers a density or an average from the declarations that were found, by statements to the engine."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from symbayes.errors import SymbayesError
from symbayes.families.family import Family, Form
from symbayes.notation import tree
from symbayes.notation.latex import laid_out
from symbayes.notation.tree import Node
from symbayes.problem.questions.deriving import derivation
from symbayes.problem.session import Session
from symbayes.proofread.judging.laws import arguments_of
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.declarations import Declaration, ancestors
from symbayes.proofread.reading.entries import Entry
from symbayes.proofread.reading.loose import LooseReader
from symbayes.proofread.reading.names import small
from symbayes.proofread.reading.notes import Fact, Notes, key_of
from symbayes.proofread.reading.usage import Usage
from symbayes.proofread.reading.writing import plain_text

Convention = Callable[[tree.Call], tuple[Family, Form] | None]
"""The parameterisation in which a named law is read."""

_QUERIES = ("E", "Var", "SD", "Cov", "mode", "median")
MAX_UNKNOWNS = 2  # with more, the engine takes longer than a link is worth
_LABEL = re.compile(r"[mMH](\d|_\w+)?")
_PRINTED = Usage(frozenset("i"), frozenset(), frozenset())


class Model:
    def __init__(self, declared: dict[str, Declaration], notes: Notes, at: Entry) -> None:
        self.notes, self.at = notes, at
        self._known: dict[object, tuple[list[Declaration], Fact | None]] = {}
        self._derivations: dict[object, Fact | None] = {}
        self.declared = declared  # which `_in_variables` reads
        self.declared = {
            name: each._replace(law=each.law._replace(conditions=tuple(map(self._in_variables, each.law.conditions))))
            for name, each in declared.items()
        }

    def ways(self, query: tree.Call) -> list[tree.Call]:
        """What may be meant, if it is about the model: as written, or with conditions that went unsaid."""
        if not (marks.is_density(query) or marks.head_of(query) in _QUERIES) or not self.declared:
            return []
        arguments = tuple(map(self._in_variables, query.arguments)) if not marks.is_density(query) else query.arguments
        asked = query._replace(arguments=tuple(map(_folded, arguments)), conditions=())
        named = small(query.name.partition("_")[2])
        if marks.is_density(query) and named:
            if named not in self.declared or len(arguments) > 1:
                return []
            subject = _folded(self.declared[named].subject)
            if marks.variable_of(asked.arguments[0]) != named:
                asked = asked._replace(arguments=(tree.Compare((subject, arguments[0]), ("=",), marks.NOWHERE),))
        subjects = [name for name in marks.letters_in(*asked.arguments) if name in self.declared]
        strangers = {*marks.letters_in(*arguments)} - {*self.declared} - {*marks.letters_in(*asked.arguments)}
        above = set().union(*(ancestors(name, self.declared) for name in subjects))
        if not subjects or any(small(name) not in (*self.declared, *above) for name in strangers):
            return []
        conditions = []
        for condition in map(_folded, query.conditions):
            name = marks.variable_of(condition.operands[0] if isinstance(condition, tree.Compare) else condition)
            if name in self.declared:
                conditions.append(condition)
            elif name in ("d", "d_script", "data") and (leaves := self._leaves(subjects)):
                conditions += leaves
            elif not name or isinstance(condition, tree.Compare) or not self._is_constant(name):
                return []
        found = [asked._replace(conditions=tuple(conditions))]
        if not conditions and (
            parents := [self._whole(name) for name in sorted(above & {*self.declared} - {*subjects})]
        ):
            found.append(asked._replace(conditions=tuple(parents)))
        if not conditions and (leaves := self._leaves(subjects)):
            found.append(asked._replace(conditions=tuple(leaves)))
        return found

    def answer(self, query: tree.Call, convention: Convention, up_to_a_constant: bool) -> Fact | None:
        key = (id(query), up_to_a_constant)
        if key not in self._known:
            self._known[key] = self._lines_and_density(query, up_to_a_constant)
        lines, stated = self._known[key]
        if stated:
            return stated
        conventions = tuple(convention(each.law) for each in lines)
        if (key, conventions) not in self._derivations:
            body = self._derived(query, lines, convention)
            self._derivations[key, conventions] = body and Fact(body, (), _oldest(lines), is_of_model=True)
        return self._derivations[key, conventions]

    @property
    def derivations(self) -> int:
        """How many it has put to the engine."""
        return len(self._derivations)

    def _lines_and_density(self, query: tree.Call, up_to_a_constant: bool) -> tuple[list[Declaration], Fact | None]:
        names = [name for name in marks.letters_in(query) if name in self.declared]
        used = {*names}.union(*(ancestors(name, self.declared) for name in names))
        lines = [each for name, each in self.declared.items() if name in used]
        stated = self._stated(query, lines, up_to_a_constant) if marks.is_density(query) else None
        return lines, stated and stated._replace(entry=_oldest(lines))

    def _is_constant(self, name: str) -> bool:
        return (
            bool(_LABEL.fullmatch(name)) or name == "n" or any(name in each.parents for each in self.declared.values())
        )

    def _whole(self, name: str) -> Node:
        subject = _folded(self.declared[name].subject)
        return marks.name(name) if marks.is_member(subject) else subject

    def _leaves(self, subjects: list[str]) -> list[Node]:
        parents = {parent for each in self.declared.values() for parent in each.parents}
        below = (name for name in self.declared if name not in parents and {*subjects} & ancestors(name, self.declared))
        return [self._whole(name) for name in below if "tilde" not in name and name not in subjects]

    def _in_variables(self, node: Node) -> Node:
        """With each name that is defined by the model's variables written out."""

        def written_out(part: Node) -> Node | None:
            if not isinstance(part, tree.Name) or small(part.name) in self.declared:
                return None
            sample = self.declared.get(small(part.name.removesuffix("_bar")))
            if sample and marks.is_member(sample.subject):
                return marks.call("mean", marks.name(sample.name))
            facts = (fact for fact in self.notes.facts(key_of(part), self.at) if self.notes.is_near(fact, self.at))
            random = (fact for fact in facts if {*map(small, marks.letters_in(fact.body))} & {*self.declared})
            return next((tree.Group((fact.body,), part.span) for fact in random), None)

        return tree.rewritten(node, written_out)

    def _stated(self, query: tree.Call, lines: list[Declaration], up_to_a_constant: bool) -> Fact | None:
        """A density that is a product of declared ones, or is proportional to one."""
        points = {_variable(part): part for part in query.arguments}
        given = {_variable(part): part for part in query.conditions}
        if not {*points} <= {*self.declared} or any(isinstance(part, tree.Compare) for part in given.values()):
            return None
        is_posterior = any({*points} & ancestors(name, self.declared) for name in given)
        factors = [each for each in lines if each.name in points or is_posterior and each.parents & {*points}]
        needed = {name for each in factors for name in (each.name, *each.parents) if name in self.declared}
        if not needed <= {*points, *given} or is_posterior and not up_to_a_constant:
            return None
        densities = [self._density(each, (points | given)[each.name]) for each in factors]
        return Fact(marks.product(densities), is_kernel=is_posterior, is_of_model=True)

    def _density(self, declaration: Declaration, point: Node) -> Node:
        law = declaration.law._replace(conditions=tuple(map(self._folded_variables, declaration.law.conditions)))
        subject = _folded(declaration.subject)
        if isinstance(point, tree.Compare):
            return law._replace(arguments=point.operands[1:])
        if marks.is_member(subject) and not marks.is_member(point):
            return marks.call("prod", law._replace(arguments=(subject,)), subject.arguments[0])
        if marks.is_square(point) != marks.is_square(subject):
            return marks.call(f"{marks.UNREAD}p({plain_text(point)})", point)
        return law._replace(arguments=(point,))

    def _folded_variables(self, node: Node) -> Node:
        return _renamed(node, lambda name: small(name) if small(name) in self.declared else name)

    def _derived(self, query: tree.Call, lines: list[Declaration], convention: Convention) -> Node | None:
        given = marks.letters_in(*query.conditions)
        is_of_function = marks.is_density(query) and not all(
            _variable(part) or isinstance(part, tree.Compare) for part in query.arguments
        )
        if (
            sum(each.name not in given for each in lines) > MAX_UNKNOWNS + marks.is_density(query) * (not given)
            or is_of_function
            and len(lines) > 1
        ):
            return None
        aliases: dict[str, str] = {}

        def alias(name: str) -> str:
            is_kept = name in ("i", "j", "e", "inf") or name == "pi" and name not in self.declared
            return name if is_kept else aliases.setdefault(name, f"v{len(aliases) + 1}")

        def text(node: Node) -> str:
            return plain_text(self._folded_variables(node), alias)

        statements = []
        for each in lines:
            if (chosen := convention(each.law)) is None:
                return None
            arguments = [f"{name}={text(value)}" for name, value in arguments_of(each.law, chosen[1]).items()]
            arguments += [f'{option}="{value}"' for option, value in chosen[0].options.items()]
            line = f"{text(each.subject)} ~ {chosen[0].name}({', '.join(arguments)})"
            if marks.is_member(each.subject):
                size = marks.name(each.size) if each.size else self.notes.size_of(each.name, self.at) or marks.name("n")
                line += f" for {text(each.subject.arguments[0])} in 1..{text(size)}"
            statements.append(line)
        is_event = any(isinstance(part, tree.Compare) and part.operators != ("=",) for part in query.arguments)
        name = marks.head_of(query) if marks.head_of(query) in _QUERIES else "P" if is_event else "p"
        if any(marks.is_kind(part, marks.UNREAD, marks.LAW) for part in marks.parts(query)):
            return None
        question = text(query._replace(name=name))
        constants = [
            f"assume {name} > 0" for name in aliases.values() if not re.search(rf"{name}\b", " ".join(statements))
        ]
        answer = _answer((*statements, *constants), question)
        names = {short: name for name, short in aliases.items()}
        known = {*names, "i", "e", "pi", "inf", *(f"{short}_bar" for short in names)}
        if answer is None or not {*marks.letters_in(answer)} <= known:
            return None
        return _renamed(answer, lambda short: re.sub(r"v\d+", lambda found: names[found[0]], short))


@lru_cache(maxsize=32)
def _session(statements: tuple[str, ...]) -> Session | None:
    session = Session()
    for text in statements:
        session.workspace.add(session.workspace.parse(text))
    session.workspace.context()
    return None if session.workspace.faults else session


@lru_cache(maxsize=1024)
def _answer(statements: tuple[str, ...], question: str) -> Node | None:
    """As it would be printed, and then read like the author's own formulas."""
    try:
        if (session := _session(statements)) is None:
            return None
        statement = session.workspace.parse(f"derive {question}")
        found = derivation(statement.items[0], session.workspace.lowering(statement))
        latex = session.presenter.printer(statement, found.context).math(found.result).latex
        answer = LooseReader(_PRINTED, frozenset("v")).read(laid_out(latex, 0, (), {}).parts[0])
    except SymbayesError:
        return None
    return None if any(_unanswered(answer)) else answer


def _oldest(lines: list[Declaration]) -> Entry:
    return min((each.entry for each in lines), key=lambda entry: entry.position)


def _unanswered(answer: Node) -> Iterator[Node]:
    return (part for part in marks.parts(answer) if marks.is_kind(part, marks.APPLIED, marks.UNREAD))


def _variable(node: Node) -> str:
    is_value = isinstance(node, tree.Compare) and node.operators == ("=",)
    return marks.variable_of(node.operands[0] if isinstance(node, tree.Compare) and is_value else node) or ""


def _renamed(node: Node, new: Callable[[str], str]) -> Node:
    def rule(part: Node) -> Node | None:
        return part._replace(name=new(part.name)) if isinstance(part, tree.Name) or marks.is_member(part) else None

    return tree.rewritten(node, rule)


def _folded(node: Node) -> Node:
    """With small letters for capitals, so that `X = x` is just `x`."""
    node = marks.likeliest(_renamed(node, small))
    is_same = isinstance(node, tree.Compare) and node.operators == ("=",) and len({*map(tree.form, node.operands)}) == 1
    return node.operands[0] if isinstance(node, tree.Compare) and is_same else node
