"""A line of the model, typeset as it was written. It goes on exam sheets, so nothing in it is worked out."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Add, Expr, S, Tuple

from symbayes.algebra.conditions import Cases, Equal, Follows, InRange, Stated
from symbayes.algebra.nodes import At, Element, Label, by_name, contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions, Distribution, Quoted, density_of, labelled, observed, subject
from symbayes.algebra.samples import Aggregate, loose_elements
from symbayes.algebra.written import plain, rewritten
from symbayes.derive.working.wording import listed
from symbayes.errors import SymbayesError
from symbayes.families import families_named
from symbayes.model.facts import Facts
from symbayes.model.laws import MemberLaw
from symbayes.model.working import Sentence
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement, as_assignment, as_named, as_relation
from symbayes.outcome import Prose
from symbayes.problem.reading.distributions import DistributionReader
from symbayes.problem.reading.lines import FROM_LIKELIHOOD
from symbayes.problem.reading.records import Declaration
from symbayes.problem.reading.scope import Scope
from symbayes.problem.showing.as_written import Quoting, member
from symbayes.problem.values.column_calls import is_column, requested
from symbayes.render.formulas.nodes import Dots
from symbayes.render.printer import Printer

LONGEST_LIST = 100  # values; a reader needs all of a sample that is to be worked by hand
_ENDS_SHOWN = 5


def echoed(statement: Statement, scope: Scope, printer: Printer) -> Prose:
    """For a statement that the scope has just taken in. One that has a fault, reported elsewhere, is shown as typed."""
    quoting = Quoting(scope, statement.text)
    try:
        if not statement.keyword:
            declaration = next(found for found in scope.declarations.values() if found.statement is statement)
            return _Declared(declaration, quoting, printer).prose()
        # A range's own commas would run into the next clause.
        glue = "; " if ".." in statement.text else ", "
        clause = {"assume": _assumption, "let": _definition, "given": _value}.get(statement.keyword)
        return printer.prose(_joined([clause(node, quoting) for node in statement.items], glue)) if clause else ()
    except SymbayesError:
        return (statement.text.partition("#")[0].strip(),)


def _joined(clauses: Sequence[Sentence], glue: str) -> Sentence:
    formulas = tuple(formula for clause in clauses for formula in clause.formulas)
    return Sentence(glue.join(clause.template for clause in clauses), formulas)


def _formula(expr: Expr) -> Sentence:
    return Sentence("{}", (expr,))


def _assumption(node: Node, quoting: Quoting) -> Sentence:
    match node:
        case tree.Binary("is", name, tree.Call("vector", (length,))):
            return Sentence("{} is a vector of length {}", (quoting.lower(name), quoting.lower(length)))
        case tree.Binary("is", name, tree.Call("matrix", (rows, columns))):
            return Sentence(
                "{} is a matrix of size {} by {}", (Quoted(quoting.lower(name)), *map(quoting.lower, (rows, columns)))
            )
    return _formula(quoting.lower_any(node))


def _definition(node: Node, quoting: Quoting) -> Sentence:
    sides = as_assignment(node)
    return _formula(Equal(*map(quoting.lower_any, sides)) if sides else quoting.lower_any(node))


def _value(node: Node, quoting: Quoting) -> Sentence:
    target, value = as_assignment(node) or (node, node)
    name = Quoted(quoting.lower(target))
    if is_column(value):
        path, heading, _, spans, _ = requested(value)
        rows = ", ".join(f"{it[0]} to {it[-1]}" if it[1:] else str(it[0]) for it in spans)
        which = "the column “{}”" if isinstance(heading, str) else "column {}"
        return Sentence(
            f"{{}} is {which} of {{}}" + (f" (rows {rows})" if rows else ""), (name, Label(str(heading)), Label(path))
        )
    match value:
        case tree.Listing(items) if items and not isinstance(items[0], tree.Listing):
            return _sample(name, items, quoting)
        case tree.Listing(items) if items and (isinstance(name.expr, Element) or len(items) > 10):
            return _sample(name, [tree.Group(getattr(row, "items", (row,)), row.span) for row in items], quoting)
    return _formula(Equal(name, quoting.lower(value)))


def _sample(name: Expr, items: Sequence[Node], quoting: Quoting) -> Sentence:
    if len(items) <= LONGEST_LIST:
        return _formula(Equal(name, Tuple(*map(quoting.lower, items))))
    first, last = (list(map(quoting.lower, end)) for end in (items[:_ENDS_SHOWN], items[-_ENDS_SHOWN:]))
    return Sentence(f"{{}} ({len(items)} values)", (Equal(name, Tuple(*first, Dots(), *last)),))


class _Declared:
    def __init__(self, declaration: Declaration, quoting: Quoting, printer: Printer) -> None:
        self.declaration, self.quoting, self.printer = declaration, quoting, printer
        self.variables = [self._named(name) for name in declaration.names]
        self.x = self.variables[0]

    def prose(self) -> Prose:
        declaration, printer = self.declaration, self.printer
        if declaration.relation == "~":
            opening = self._distributed()
        else:
            sides = as_relation(declaration.statement.items[0])
            assert sides is not None
            opening = printer.prose(_formula(Stated(*map(self.quoting.lower, sides.operands), declaration.relation)))
        ranges = [self.quoting.lower_any(node) for node in declaration.ranges]
        link = " for" if len(opening) == 1 else ", on"
        clauses = [Sentence(f"{link} {listed(len(ranges))}", tuple(ranges))] if ranges else []
        if axes := [
            InRange(symbol(axis.letter), S(axis.first), plain(self.quoting.lower(axis.last)))
            for axis in declaration.axes
        ]:
            how = "" if self.quoting.scope.is_chain(declaration.names[0]) else " independently"
            clauses.append(Sentence(f",{how} for {listed(len(axes))}", tuple(axes)))
        return (*opening, *printer.prose(_joined(clauses, "")))

    def _named(self, name: str) -> Expr:
        letters = [axis.letter for axis in self.quoting.scope.axes.get(name, ())] if self.declaration.axes else []
        return member(name, *letters) if letters else self.quoting.variable(name)

    def _conditions(self, parameters: Expr) -> Expr:
        """As written, or else the random variables that the distribution depends on."""
        declaration, scope = self.declaration, self.quoting.scope
        if declaration.conditions:
            return self.quoting.conditions(declaration.conditions)
        found = Tuple(parameters, *map(self.quoting.lower_any, declaration.ranges))
        summed = {node for node in subexpressions(found) if isinstance(node, Aggregate)}
        alone, shown = symbols_of(rewritten(found, dict.fromkeys(summed, S.One))), []
        roots = {each.name.partition("[")[0] for each in symbols_of(found)}
        for name in dict.fromkeys(root for name in scope.declarations if (root := name.partition("[")[0]) in roots):
            uses = [
                each for each in symbols_of(found) if each.name.partition("[")[0] == name and each not in self.variables
            ]
            members = sorted((each for each in uses if isinstance(each, At)), key=by_name)
            if members and alone.issuperset(uses):
                shown += members
            elif uses and name not in declaration.names:
                shown.append(
                    self._named(name) if loose_elements(found).intersection(uses) else self.quoting.variable(name)
                )
        return Conditions(*map(observed, shown))

    def _distributed(self) -> Prose:
        right = self.declaration.right
        kind = right.name if isinstance(right, tree.Name | tree.Call) else ""
        arguments = right.arguments if isinstance(right, tree.Call) else ()
        if kind == "flat":
            return self.printer.prose(_formula(Stated(density_of(self.x, Conditions()), S.One, "∝")))
        if (words := self._in_words(kind, arguments)) is not None:
            return self.printer.prose(words)
        law = self._law(right)
        return self.printer.prose(_formula(Follows(subject(self.x, self._conditions(Tuple(*law.args[3:]))), law)))

    def _in_words(self, kind: str, arguments: Sequence[Node]) -> Sentence | None:
        x, lower = self.x, self.quoting.lower_any
        if self.declaration.has_moments_only:
            words = {"mean": "mean {}", "var": "variance {}", "sd": "standard deviation {}"}
            moments = {
                words[name]: lower(node) for name, node in filter(None, map(as_named, arguments)) if name in words
            }
            about = subject(x, self._conditions(Tuple(*moments.values())))
            return Sentence(f"{{}} has {' and '.join(moments)}", (about, *moments.values()))
        if kind == "any":
            conditions = self.quoting.conditions(self.declaration.conditions)
            centres = [lower(named[1]) for named in filter(None, map(as_named, arguments))]
            shape = ", unimodal and symmetric about {}" * len(centres)
            formulas = (subject(x, conditions), density_of(x, conditions), *centres)
            return Sentence(f"{{}} has a smooth density {{}}{shape}", formulas)
        if kind in FROM_LIKELIHOOD:
            prior = "a conjugate prior" if kind == "conjugate" else "Jeffreys’ prior"
            data = [Quoted(lower(argument)) for argument in arguments]
            return Sentence(f"{{}} has {prior} for the likelihood of {listed(len(data))}", (x, *data))
        if kind == "maxent":
            subject_to = f" with {listed(len(arguments))}" if arguments else ""
            return Sentence(f"{{}} has the distribution of greatest entropy{subject_to}", (x, *map(lower, arguments)))
        if kind == "fit" and arguments:
            name = getattr(arguments[0], "name", "")
            family = self.quoting.titled(next((found.name for found in families_named(name)), name), ())
            return Sentence(f"{{}} with {listed(len(arguments) - 1)}", (Follows(x, family), *map(lower, arguments[1:])))
        rows = [row for row in arguments if isinstance(row, tree.Binary)]
        if kind in ("table", "curve") and rows and len(rows) == len(arguments):
            return self._tabulated(kind, [(lower(row.left), self.quoting.scalar(row.right)) for row in rows])
        return None

    def _tabulated(self, kind: str, rows: list[tuple[Expr, ...]]) -> Sentence:
        slots = listed(len(rows))
        if kind == "curve":
            corners = [Tuple(*row) for row in rows]
            return Sentence(f"{{}} has a density proportional to the polygon through {slots}", (self.x, *corners))
        points, weights = [row[0] for row in rows], [row[1] for row in rows]
        if any(contains(weight, Cases) for weight in weights):
            conditions = self._conditions(Tuple(*weights))
            masses = [Stated(density_of(self.x, conditions, point), weight, "∝") for point, weight in rows]
            return Sentence(slots, tuple(masses))
        if len(set(weights)) == 1:
            return Sentence(f"{{}} takes the values {slots} with equal probability", (self.x, *points))
        how = "probabilities" if Add(*map(plain, weights)) == 1 else "probabilities proportional to"
        return Sentence(f"{{}} takes the values {slots} with {how} {slots}", (self.x, *points, *weights))

    def _law(self, node: Node) -> Expr:
        match node:
            case tree.Group((only,)):
                return self._law(only)
            case tree.Sum(terms) if all(isinstance(term, tree.Product) for term in terms):
                parts = [part for term in terms for part in self._component(term)]
                return Distribution(S.One, Quoted(self.x), "Mixture", *labelled(("", part) for part in parts))
            case tree.Call():
                return self._family(node)
        raise SymbayesError("expected a distribution")

    def _component(self, term: Node) -> tuple[Expr, Expr]:
        assert isinstance(term, tree.Product)
        weight = tree.Product(term.factors[:-1], term.operators[:-1], term.span)
        return self.quoting.lower(weight), self._law(term.factors[-1])

    def _family(self, node: tree.Call) -> Expr:
        """As the printer shows any member of its family."""
        try:
            found = DistributionReader(self.x, self.quoting, self.declaration.conventions, Facts()).member(node)
        except SymbayesError:
            return self.quoting.titled(node.name, node.arguments)
        law = MemberLaw(self.x, found).written()
        assert law is not None
        return law.func(S.One, *law.args[1:])  # `x` is only a name here, so it has no density
