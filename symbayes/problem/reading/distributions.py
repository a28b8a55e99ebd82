"""Reads the right of a `~`: a family with its arguments, a mixture, a point mass, a table or a curve."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

from sympy import Add, Expr, Integer, S, Symbol

from symbayes.algebra.calculus import Binder
from symbayes.algebra.conditions import AtLeast, AtMost, Cases, Condition, Greater, Relation
from symbayes.algebra.kernel import Support
from symbayes.algebra.lowering import formulas, is_array, number
from symbayes.algebra.nodes import Label, contains, symbols_of
from symbayes.algebra.rational import same
from symbayes.algebra.written import plain, rewritten
from symbayes.errors import InputError, suggestion
from symbayes.families import families_named
from symbayes.families.family import Family, Form, Member
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, TableLaw
from symbayes.notation import tree
from symbayes.notation.tree import Node, as_named, unbracketed
from symbayes.notation.vocabulary import Convention
from symbayes.problem.reading.conditions_in_words import demand, parameter_title
from symbayes.problem.reading.lines import variants_of
from symbayes.problem.reading.soundness import refuse_huge

if TYPE_CHECKING:
    from symbayes.problem.reading.expressions import ScopeLowering


class DistributionReader:
    """Collects the conditions on the arguments: the `usual` ones, and the `widest` under which there is a law."""

    def __init__(self, x: Symbol, lowering: ScopeLowering, conventions: Mapping[str, Convention], facts: Facts) -> None:
        self.x, self.lowering, self.conventions, self.facts = x, lowering, conventions, facts
        self.usual: list[Expr] = []
        self.widest: list[Expr] = []
        self.mentioned: set[Symbol] = set()  # in any argument or weight
        self.is_claimed = False  # if so, arguments that give no law make a false claim, not an error
        self.totals: list[Expr] = []  # of a claimed mixture's weights, where they are not plainly 1

    def law(self, node: Node) -> Law:
        node = unbracketed(node)
        if isinstance(node, tree.Sum):
            return self._mixture(node)
        if not isinstance(node, tree.Call):
            if isinstance(node, tree.Name):
                raise InputError(f"give its arguments: {signatures(variants_of(node))}", span=node.span)
            if isinstance(node, tree.Product) and families_named(getattr(node.factors[-1], "name", "")):
                advice = "the weights of a mixture add up to 1, and a multiple of a variable is named with `let`"
                raise InputError(f"a distribution cannot be multiplied: {advice}", span=node.span)
            raise InputError("expected a distribution here, such as Beta(a, b)", span=node.span)
        kind = node.name.lower()
        if kind == "point":
            return TableLaw(self.x, [(self._point(*self.lowering.arguments(node, 1)), S.One)])
        if kind in ("table", "curve"):
            return self._table(self._rows(node)) if kind == "table" else self._curve(self._rows(node), node)
        member = self.member(node)
        self.mentioned.update(*map(symbols_of, member.arguments))
        for argument in member.parameters.values():
            refuse_huge(argument)
        if not (hasattr(member.family, "arrays") or self.is_claimed):
            self._refuse_impossible(member, node)
        self.usual += member.conditions
        self.widest += member.limiting_conditions
        if hasattr(member.family, "arrays"):
            from symbayes.model.array_laws import member_law

            return member_law(self.x, member)  # type: ignore[arg-type]
        return MemberLaw(self.x, member)

    def member(self, node: tree.Call) -> Member:
        family, form, nodes = self.arguments(node)
        if hasattr(family, "arrays"):
            from symbayes.problem.reading.array_arguments import array_member

            return array_member(family, form, [self.lowering.operand(n) for n in nodes], self.x)  # type: ignore[arg-type]
        return Member(family, [number(n) if isinstance(n, str) else self._argument(n) for n in nodes], form)

    def arguments(self, node: tree.Call) -> tuple[Family, Form, list[Node | str]]:
        """In the order of the form that they fit, with the text of each default."""
        variants = variants_of(node)
        if node.square or node.conditions:
            raise InputError(f"write {signatures(variants)}", span=node.span)
        convention = self.conventions.get(variants[0].name, Convention((), {}))
        positional = [argument for argument in node.arguments if as_named(argument) is None]
        pairs = [*zip(convention.names, positional, strict=False), *filter(None, map(as_named, node.arguments))]
        named = dict(pairs)
        if len(named) < len(pairs):
            raise InputError(f"an argument is given twice: write {signatures(variants)}", span=node.span)
        family = chosen_variant(variants, named, convention, node)
        positional = positional[len(convention.names) :]
        for form in family.forms:
            if (nodes := _bound(form, positional, named)) is not None:
                return family, form, nodes
        raise self._unfit(family, positional, named, node)

    def _point(self, node: Node) -> Expr:
        return self.lowering.lower(node) if isinstance(node, tree.Text) else self._argument(node)

    def _argument(self, node: Node) -> Expr:
        value = self.lowering.operand(node)
        self.mentioned |= symbols_of(value)
        if is_array(value):
            raise InputError("this argument is a number, not a list or a vector", span=node.span)
        if value.has(S.Infinity) and not contains(value, (Binder, Condition)):
            raise InputError("an argument must be finite; for an improper prior write `flat`, or ∝", span=node.span)
        return value

    def _refuse_impossible(self, member: Member, node: tree.Call) -> None:
        """Names the argument that is out of its range."""
        family = member.family
        form = family.forms[0] if family.limiting else member.form
        values = member.standard if family.limiting else member.by_symbol
        for condition in map(plain, formulas(family.limiting or form.conditions)):
            if (found := demand(condition)) and self.facts.holds(rewritten(condition, values)) is False:
                name, words, bounds = found
                title = f"the {parameter_title(name.name)}" if name.is_symbol else str(name)
                rule = f" ({typed})" if (typed := _typed(condition)) else ""
                shown = [f"the {parameter_title(bound.name)}" if bound.is_symbol else bound for bound in bounds]
                value = rewritten(name, values)
                fact = "which the lines above rule out for {}" if symbols_of(value) else "but it is {}"
                raise InputError(f"{title} of {family.name} must {words}{rule}, {fact}", *shown, value, span=node.span)

    def _unfit(self, family: Family, positional: list[Node], named: Mapping[str, Node], node: tree.Call) -> InputError:
        names = [name for form in family.forms for name in form.names]
        for name in named:
            if name not in names:
                advice = suggestion(name, names) or f": write {signatures([family])}"
                return InputError(f"{family.name} has no argument {name}{advice}", span=node.span)
        count = len(positional) + len(named)
        readings = []
        for form in family.forms:
            free = [label for label in form.labels if label.partition("=")[0] not in named]
            if set(named) <= set(form.names) and count <= len(form.names) and _required(free) <= len(positional):
                written = {name: self.lowering.text[slice(*value.span)] for name, value in named.items()}
                values = [self.lowering.text[slice(*value.span)] for value in positional]
                parts = [
                    f"{label.partition('=')[0]}={v}" if "=" in label else v
                    for label, v in zip(free, values, strict=False)
                ]
                readings.append(f"{family.name}({', '.join([*parts, *map('='.join, written.items())])})")
        if not readings:
            return InputError(f"{_misfit(family, count)}: write {signatures([family])}", span=node.span)
        advice = f"write {' or '.join(readings)}, or settle it with a `convention` line"
        return InputError(f"this is ambiguous, as books differ on these arguments: {advice}", span=node.span)

    def _mixture(self, node: tree.Sum) -> Law:
        components = []
        for term in node.terms:
            if "-" in node.operators or not isinstance(term, tree.Product) or term.operators[-1] == "/":
                example = "0.3 Beta(2, 8) + 0.7 Beta(8, 2)"
                raise InputError(f"a mixture adds up weights times distributions, like {example}", span=term.span)
            front = tree.Product(term.factors[:-1], term.operators[:-1], (term.span[0], term.factors[-2].span[1]))
            components.append((self.lowering.operand(front), self.law(term.factors[-1])))
        if len({_kind_of_value(law) for _, law in components}) > 1:
            advice = "all numbers, all vectors of one length, all probabilities, or all counts with one total"
            raise InputError(f"the components of a mixture have the same kind of value: {advice}", span=node.span)
        total = self.facts.tidy(Add(*(plain(weight) for weight, _ in components)))
        if not same(total, S.One):
            if not self.is_claimed:
                raise InputError("the weights add up to {}, not 1", total, span=node.span)
            self.totals.append(total)
        self._need_positive([weight for weight, _ in components])
        if len({law.is_discrete for _, law in components if not law.atoms}) > 1:
            raise InputError("a mixture cannot hold both discrete and continuous families", span=node.span)
        if all(isinstance(law, TableLaw) for _, law in components):
            return self._table(list(MixtureLaw(self.x, components).atoms))
        return MixtureLaw(self.x, components)

    def _rows(self, node: tree.Call) -> list[tuple[Expr, Expr]]:
        rows = []
        for row in node.arguments or (node,):
            if not (isinstance(row, tree.Binary) and row.operator == ":"):
                raise InputError(f"write pairs, like {node.name}(0.1: 3, 0.2: 7)", span=row.span)
            point = self._point(row.left) if node.name.lower() == "table" else self._argument(row.left)
            rows.append((point, self.lowering.operand(row.right)))
            if node.name.lower() == "table" and any(plain(point) == plain(rows[-1][0]) for point, _ in rows[:-1]):
                raise InputError("this value is in the table twice", span=row.left.span)
        if len({isinstance(point, Label) for point, _ in rows}) > 1:
            raise InputError("a table's values are all numbers or all labels", span=node.span)
        self._need_positive([weight for _, weight in rows])
        return rows

    def _need_positive(self, weights: Sequence[Expr]) -> None:
        for weight in weights:
            self.mentioned |= symbols_of(weight)
            if is_array(weight) or plain(weight).has(S.Infinity) and not symbols_of(plain(weight)):
                raise InputError("a weight is one finite number")
            if self.facts.sign(plain(weight)) == -1:
                raise InputError("a weight or a probability cannot be negative, but one is {}", weight)
        self.widest += [AtLeast(plain(weight), S.Zero) for weight in weights]
        self.usual += [Greater(plain(weight), S.Zero) for weight in weights if not plain(weight).is_Number]

    def _table(self, rows: list[tuple[Expr, Expr]]) -> Law:
        total = self.facts.tidy(Add(*(plain(weight) for _, weight in rows)))
        if total == 0:
            raise InputError("the weights are all zero")
        masses: dict[Expr, tuple[Expr, Expr]] = {}
        for point, weight in rows:
            earlier = masses.get(plain(point))
            mass = weight if total == 1 else plain(weight) / total
            masses[plain(point)] = (point, plain(earlier[1]) + plain(mass) if earlier else mass)
        return TableLaw(self.x, list(masses.values()))

    def _curve(self, rows: list[tuple[Expr, Expr]], node: tree.Call) -> Law:
        points = [(plain(point), plain(height)) for point, height in rows]
        spans = list(zip(points, points[1:], strict=False))
        if not spans or any(self.facts.sign(right[0] - left[0]) != 1 for left, right in spans):
            raise InputError("a curve needs at least two points, in increasing order", span=node.span)
        area = Add(*((right[0] - left[0]) * (left[1] + right[1]) / Integer(2) for left, right in spans))
        if area == 0:
            raise InputError("the heights are all zero", span=node.span)
        lines = [((a[1] + (b[1] - a[1]) * (self.x - a[0]) / (b[0] - a[0])) / area, b[0]) for a, b in spans]
        density = self.facts.tidy(lines[-1][0])
        for line, end in reversed(lines[:-1]):
            density = Cases(self.facts.tidy(line), AtMost(self.x, end), density)
        return Law(self.x, Support(points[0][0], points[-1][0]), density)


def signatures(variants: Sequence[Family]) -> str:
    written = []
    for family in variants:
        options = [f'{name}="{choice}"' for name, choice in family.options.items()]
        written += [f"{family.name}({', '.join([*form.labels, *options])})" for form in family.forms]
    return " or ".join(written).replace("=,", "=...,").replace("=)", "=...)")


def chosen_variant(
    variants: Sequence[Family], named: dict[str, Node], convention: Convention, node: tree.Call
) -> Family:
    """Takes the options, such as `counts="trials"`, out of the named arguments."""
    chosen = dict(convention.options)
    for option in variants[0].options:
        if (value := named.pop(option, None)) is not None:
            chosen[option] = value.value if isinstance(value, tree.Text) else getattr(value, "name", "")
    for family in variants:
        if all(chosen.get(option) == choice for option, choice in family.options.items()):
            return family
    raise InputError(
        f"this is ambiguous, as books differ on what it counts: write {signatures(variants)}", span=node.span
    )


def _misfit(family: Family, count: int) -> str:
    wanted = len(family.forms[0].names)
    if count == wanted:
        return "these arguments do not go together"
    noun = "one argument" if wanted == 1 else f"{wanted} arguments"
    return f"{family.name} takes {noun}, not {count} (too {'many' if count > wanted else 'few'} parameters)"


def _typed(condition: Expr) -> str:
    """A simple bound, in the parameter's own name."""
    return f"{condition.left} {condition.operator} {condition.right}" if isinstance(condition, Relation) else ""


def _bound(form: Form, positional: list[Node], named: Mapping[str, Node]) -> list[Node | str] | None:
    """The arguments in the form's order, with the text of each default; None if they do not fit it."""
    if not set(named) <= set(form.names):
        return None
    waiting, nodes = list(positional), []
    for label in form.labels:
        name, must_be_named, default = label.partition("=")
        value: Node | str = named.get(name) or (default if must_be_named else waiting.pop(0) if waiting else "")
        if value == "":
            return None
        nodes.append(value)
    return None if waiting else nodes


def _required(labels: list[str]) -> int:
    return sum(not label.partition("=")[2] for label in labels)


def _kind_of_value(law: Law) -> Hashable:
    """None for a number."""
    if law.member is None or law.traits.space in ("", "category"):
        return None
    return law.traits.space, law.member.size, law.member.parameters.get(law.traits.total)  # type: ignore[attr-defined]
