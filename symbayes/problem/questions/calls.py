"""Answers the queries inside one statement, and reads their subjects, conditions and options."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.conditions import Equal
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import by_name, symbol, symbols_of
from symbayes.algebra.queries import Conditions, Subject, has_parts, parts_in, subject
from symbayes.algebra.written import Answered, Named, filled, plain, substitute
from symbayes.derive.context import Answer, Context, Found, Mistake, in_turn, nothing_to_show, saying
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.moments.means import mean
from symbayes.derive.moments.tower import Tower
from symbayes.derive.working.wording import listed
from symbayes.errors import CannotDerive, DoesNotExist, InputError, suggestion
from symbayes.kernels.equations import range_of
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.model import Model
from symbayes.model.working import Explain, Sentence, Working
from symbayes.notation import tree
from symbayes.notation.tree import Node, as_named, unbracketed
from symbayes.problem.questions.conditioning import needs_own_variable, read_conditions, refuse_fractional_ranges
from symbayes.problem.reading.arguments import conditioned_on_arguments, refuse_out_of_range, shadowed_constants
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import names_in
from symbayes.problem.reading.query_record import Query, Takes

if TYPE_CHECKING:
    from symbayes.problem.questions.factors import Approximation

_BARE_SUBJECT, _FULL_STOP = Query(""), Sentence(".")


class Reply(NamedTuple):
    """`query` is the node that the checker evaluates afresh. `ask` is the exercise, such as "Find the mean of {}."."""

    query: Expr
    answer: Answer
    ask: Sentence | None = None


class Asked(NamedTuple):
    """A subject. `lead` is working that must come before any about it; `found` is its law, if that is settled."""

    quantity: Expr
    conditions: Conditions
    context: Context
    lead: Explain = nothing_to_show
    found: Found | None = None

    @property
    def node(self) -> Subject:
        return subject(self.quantity, self.conditions)

    def exercise(self, before: str, *first: Expr, after: Sentence = _FULL_STOP) -> Sentence:
        """A sentence round the words "theta given y"."""
        given = [self.conditions] if self.conditions.args else []
        words = "{} given {}" if given else "{}"
        return Sentence(f"{before} {words}{after.template}", (*first, self.quantity, *given, *after.formulas))

    def law(self) -> Found:
        return self.found or law_of(self.quantity, self.conditions, self.context)


class Algorithm(NamedTuple):
    """Distributions that are derived one after another. `close` shows what is done with their laws."""

    steps: Sequence[Asked]
    ask: Sentence
    close: Callable[[Sequence[Law], Working], None]


class WrittenForm(NamedTuple):
    """A formula whose way of being written is the answer, so that nothing may simplify it."""

    written: Expr
    explain: Explain
    ask: Sentence


class Record:
    """What one statement has asked so far. A query that adds a variable, as `laplace` does, replaces `model`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.replies: dict[Expr, tuple[Reply, Context]] = {}
        self.held: dict[str, Symbol] = {}  # `let` names that are arguments of a density, and so stand for a value
        self.stand_ins: dict[Symbol, Expr] = {}  # each added variable, with what it approximates or its statistic
        self.approximations: dict[str, Approximation] = {}  # each `mean_field`, by its name
        self.mistakes: list[Iterable[Mistake]] = []  # worked out only once a claim is refuted
        self.divergent: list[DoesNotExist] | None = None  # in a claim, an integral that diverges is only noted


class Asking:
    def __init__(self, context: Context, record: Record | None = None, within: QueryCall | None = None) -> None:
        self.context, self.record, self.within = context, record or Record(context.model), within

    @property
    def top(self) -> Asking:
        """That of the whole statement."""
        return self.within.asking.top if self.within else self

    def approximation(self, node: Node, lowering: ScopeLowering) -> Approximation | None:
        """What a name stands for after `let q = mean_field(...)`."""
        if (call := lowering.scope.factors_behind(node)) is None:
            return None
        name = node.name if isinstance(node, tree.Name) else "q"
        if name not in self.record.approximations:
            reading = lowering.reading(lowering.scope.definitions[name].statement) if call is not node else lowering
            inner = QueryCall(tree.placed(call, node.span) if call is not node else call, reading, self.top)
            assert inner.query.factors is not None
            self.record.approximations[name] = inner.query.factors(inner, name)
            inner.refuse_unread_options()
        return self.record.approximations[name]

    def answer(self, node: tree.Call, lowering: ScopeLowering) -> Expr:
        query = lowering.scope.queries[node.name]
        if node.name == "laplace" and self.within and lowering.scope.gives_distribution(node):
            return self.within.adopted(node).quantity  # as in P(laplace(theta | y) > 0.5)
        if query.algorithm or query.factors:
            raise InputError(f"{node.name}(...) is an algorithm, not a number: it stands alone after `derive`")
        if query.form:
            raise InputError(f"{node.name}(...) is a way of writing, not a number: it stands alone after `derive`")
        if query.reply is None or lowering.scope.gives_distribution(node):
            raise InputError(f"{node.name}(...) is a distribution, not a number; did you mean E[...] of it?")
        if not query.binds:  # there the queries inside take the arguments
            node = conditioned_on_arguments(node, lowering, self.context.model)
            if values := shadowed_constants(lowering, self.context.model):
                return self._answer_at(values, node, lowering)
        call = QueryCall(node, lowering, self)
        if call.factors and (moment := call.factors.average(call)) is not None:
            call.refuse_unread_options()
            return moment
        known = len(self.context.provided)
        reply = query.reply(call)
        call.refuse_unread_options()
        call.require_certain(reply)
        if self.within:
            self.within.inner_needs += self.context.provided[known:]
        if call.leads:
            reply = reply._replace(answer=reply.answer.after(*call.leads))
        self.record.replies.setdefault(reply.query, (reply, self.context))
        return Answered(reply.answer.value, reply.query)

    def _answer_at(self, values: dict[Symbol, Expr], node: tree.Call, lowering: ScopeLowering) -> Expr:
        """In `let m(a) = E[theta]`, the model's `a` takes the value that `m` is called with."""
        context, record, earlier = self.context, self.record, dict(self.record.replies)
        refuse_out_of_range(values, context)
        numbers = {name: at for name, value in values.items() if not symbols_of(at := context.data.put_in(value))}
        inner = Asking(context.with_(data=context.data.without(values).with_numbers(numbers)).fresh(), record)
        answered = inner.answer(node, lowering.unbinding({name.name for name in values}).asking_within(inner))
        for sample in symbols_of(plain(answered)) & context.data.symbols & context.model.variables.keys():
            if (size := context.model.variables[sample].size) is not None and symbols_of(size) & values.keys():
                raise InputError(f"the data given of {sample.name} fix its size, so an argument cannot change that")
        record.replies = earlier  # their working is at other values than the statement's
        context.provide(substitute(need, values) for need in inner.context.provided)
        query, value = filled(answered.args[1], values), substitute(plain(answered), values)
        lead = saying(f"With {listed(len(values))},", *(Equal(*pair) for pair in values.items()))
        record.replies.setdefault(query, (Reply(query, Answer(value, lead)), context))
        return Answered(value, query)

    def subject(self, node: Node, lowering: ScopeLowering) -> Asked:
        """`quantity | conditions`, a quantity alone, or a query that gives a distribution."""
        node = unbracketed(node)
        subjects, conditions = (node.subjects, node.conditions) if isinstance(node, tree.Given) else ((node,), ())
        call = QueryCall(tree.Call("", subjects, conditions, False, node.span), lowering, self)
        asked = call.subject()
        call.refuse_unread_options()
        return asked._replace(lead=in_turn(*call.leads))


class QueryCall:
    """A query's arguments. Reading an option marks it as known; any that is left unread is an error."""

    def __init__(self, node: tree.Call, lowering: ScopeLowering, asking: Asking) -> None:
        node = _with_subject_written_out(node, lowering)
        self.node, self.lowering, self.asking, self.context = node, lowering, asking, asking.context
        self.options: dict[str, Node] = {}
        self.leads: list[Explain] = []
        self.inner_needs: list[Expr] = []  # of the queries in its arguments
        self._read: list[str] = []
        self.query = query = lowering.scope.queries.get(node.name, _BARE_SUBJECT)
        self.arguments = node.arguments if node.conditions else self._before_options(node.arguments, query.has_subject)
        given = self._before_options(node.conditions, False)
        for part in (*self.arguments[1:], *given) if query.options in (("p",), ("level",)) else ():
            if isinstance(part, tree.Number):
                usage = f"{node.name}(theta | y, {query.options[0]}={part.text})"
                raise InputError(f"an argument after the subject is named: write {usage}", span=part.span)
        self.factors = next(filter(None, (asking.approximation(part, lowering) for part in given)), None)
        if self.factors and len(given) > 1:
            raise InputError("a mean-field approximation has its data within it, so it stands alone after the bar")
        self.conditions = read_conditions(() if self.factors else given, self.arguments, lowering, self.context)
        refuse_fractional_ranges(Tuple(*self.conditions.events), self.context)
        if self.factors:
            self.factors.enter(self)
        if not query.keeps_events and any(needs_own_variable(event, self.context) for event in self.conditions.events):
            from symbayes.problem.questions.statistic_conditions import observe_statistic

            observe_statistic(self)
        if query.is_average:
            self._refuse_missing_prior()

    def inside(self, conditions: Conditions | None = None) -> ScopeLowering:
        """For formulas that are averaged over, in which only the conditions keep their given values."""
        context = self.context.averaging(self.conditions if conditions is None else conditions)
        inner = self.lowering.asking_within(Asking(context, self.asking.record, self))
        inner.local = {name: value for name, value in inner.local.items() if name not in self.asking.record.held}
        return inner

    def require_certain(self, reply: Reply) -> None:
        """What an inner query needs of a variable that this one averages over is no condition on the answer."""
        context, conditions, query = self.context, self.conditions, reply.query
        doubts = [
            need
            for need in context.provided
            if need in self.inner_needs and {*context.unknown_in(need, conditions)} - symbols_of(reply.answer.value)
        ]
        context.provided[:] = [need for need in context.provided if need not in doubts]
        context.within += doubts
        for need in doubts:
            tower = Tower(query, need, conditions, context.unknown_in(need, conditions), context, mean)
            if tower.chance_of(need) != 1:
                raise CannotDerive("{} is not found, since what is inside it needs {}, which may fail", query, need)

    def only_argument(self) -> Node:
        if len(self.arguments) != 1:
            example = f"{self.node.name}(theta | y)"
            raise InputError(f"{self.node.name} takes one subject, as in {example}; name any other argument")
        return self.arguments[0]

    def adopted(self, node: tree.Call) -> Asked:
        """A query that gives a distribution. Its conditions and its model become this query's."""
        inner = QueryCall(node, self.lowering, self.asking)
        assert inner.query.distribution is not None
        asked = inner.query.distribution(inner)
        inner.refuse_unread_options()
        if self.conditions.args and not (self.leads and self.conditions == asked.conditions):
            raise InputError(f"the conditions go inside {node.name}(...)")
        self.leads.append(asked.lead)
        self.conditions, self.context = asked.conditions, asked.context
        return asked

    def subject(self, needs_random: bool = True) -> Asked:
        first = self.arguments[0] if self.arguments else self.only_argument()
        if isinstance(first, tree.Call) and self.lowering.scope.gives_distribution(first) and len(self.arguments) == 1:
            return self.adopted(first)
        inside = self.inside()
        parts = [inside.lower(argument) for argument in self.arguments]
        if Takes.LABEL not in self.query.takes and "a label" in map(inside.non_number, parts):
            raise InputError("{} is a label, not a number; ask for P(...) of a value", parts[0], span=first.span)
        if not all(inside.non_number(part) in ("", "a label") or isinstance(part, Tuple) for part in parts):
            raise InputError("a subject is a variable or a formula in variables, not an interval", span=first.span)
        quantity = parts[0] if len(parts) == 1 else Tuple(*parts)
        self.refuse_other_spaces(quantity)
        refuse_fractional_ranges(quantity, self.context)
        needs_random |= isinstance(quantity, Tuple) and not symbols_of(quantity)
        if needs_random and not self.context.model.random_in(plain(quantity)):
            what = quantity.name if quantity.is_symbol else quantity
            raise InputError("{} is not random: declare it with ~, as a prior or a likelihood", what, span=first.span)
        if needs_random and self.node.name and not self.context.unknown_in(plain(quantity), self.conditions):
            raise InputError("{} stands on both sides of the bar, so it is not random", quantity, span=first.span)
        return self.factors.about(quantity, self) if self.factors else Asked(quantity, self.conditions, self.context)

    def refuse_other_spaces(self, quantity: Expr) -> None:
        if not has_parts(g := plain(quantity)):
            return
        is_one = g.is_Matrix and any(name.is_Matrix for name in self.context.model.random_in(g))
        if (Takes.ARRAY if is_one else Takes.SEVERAL) not in self.query.takes:
            advice = "name an entry, such as theta[1], or one variable"
            raise CannotDerive(f"{self.node.name} is for one number at a time: {advice}")

    def parameter(self) -> Asked:
        """A subject whose prior does not matter, and which therefore need not have one."""
        asked = self.subject(needs_random=False)
        g, model, data = plain(asked.quantity), asked.context.model, asked.context.data
        sizes = symbols_of(Tuple(*(plate for v in model.variables.values() for plate in v.plates)))
        for part in (part for part in parts_in(g) if not asked.context.model.random_in(part)):
            known = () if part.is_symbol else (*sizes, *data.symbols)
            names = {x for v in model.variables.values() for x in v.law.symbols & symbols_of(part) if x not in known}
            if not names:
                raise InputError("{} is not a parameter of the model", part if isinstance(g, Tuple) else asked.quantity)
            for x in sorted(names - model.variables.keys(), key=by_name):
                data = data.without([x])
                support = Support() if x.is_Matrix else range_of(x, Facts(model.assumptions, data))
                model = self.asking.record.model = model.with_parameter(x, support)
        return asked._replace(context=asked.context.with_(model, data))

    def event(self) -> Expr:
        """The one argument, as a condition on random variables."""
        return self.inside().condition(self.only_argument())

    def option_node(self, name: str, example: str = "...") -> Node:
        self._read.append(name)
        if name not in self.options:
            near = [option for option in self.options if suggestion(option, [name])]
            cause = f"has no argument {near[0]}; did you mean {name}?" if near else f"needs {name}={example}"
            raise InputError(f"{self.node.name} {cause}")
        return self.options[name]

    def option(self, name: str, default: Expr | None = None, example: str = "...") -> Expr:
        """A named argument that is a number or a formula, in written form."""
        if default is not None and name not in self.options:
            self._read.append(name)
            return default
        node = self.option_node(name, example)
        return self.lowering.lower(node) if example.startswith('"') else self.lowering.scalar(node)

    def flag(self, name: str) -> bool:
        self._read.append(name)
        word = getattr(self.options.get(name), "name", "" if name in self.options else "false").lower()
        if word not in ("true", "false"):
            raise InputError(f"write {name}=true or {name}=false", span=self.options[name].span)
        return word == "true"

    def other_options(self) -> dict[str, Node]:
        """Those whose names are the user's own, such as actions."""
        others = {name: node for name, node in self.options.items() if name not in self._read}
        self._read += others
        return others

    def refuse_unread_options(self) -> None:
        for name, node in self.options.items():
            if name not in self._read:
                other = f"; to set {name}, use a `given` line"
                if self._read and name not in self.lowering.scope.known:
                    other = f"; the arguments are {', '.join(dict.fromkeys(self._read))}"
                advice = suggestion(name, self._read) or other
                raise InputError(f"{name} is neither a random variable nor an argument here{advice}", span=node.span)

    def _before_options(self, nodes: Sequence[Node], keeps_first: bool) -> tuple[Node, ...]:
        """The first `name=` that is no random variable starts the options. So does any, if there is no bar."""
        for position, node in enumerate(nodes):
            named = as_named(node)
            if named and not self._is_value(named[0]) and (position or not keeps_first):
                for option in nodes[position:]:
                    named = as_named(option)
                    if named is None or named[0] in self.options:
                        raise InputError("after the conditions, name each argument once", span=option.span)
                    self.options[named[0]] = named[1]
                return tuple(nodes[:position])
        return tuple(nodes)

    def _is_value(self, name: str) -> bool:
        """Whether `name = ...` gives a variable its value, as against naming an argument."""
        scope, query = self.lowering.scope, self.query
        if not (self.node.conditions or query.takes_values) or name in query.options:
            return False
        if name in scope.definitions and not (query.options or query.names_actions):
            return any(map(scope.is_random, scope.reached_from([name])))
        return scope.is_random(name) or name in scope.broken

    def _refuse_missing_prior(self) -> None:
        """Otherwise E[theta | y] would be theta itself."""
        scope, model = self.lowering.scope, self.context.model
        names = scope.reached_from(names_in(*self.arguments))
        if not self.conditions.args or any(scope.is_random(name) or name in self.lowering.local for name in names):
            return
        for name in names:
            if name not in scope.givens and any(symbol(name) in v.law.symbols for v in model.variables.values()):
                raise InputError(f"{name} has no prior, so it is not random: declare it with `{name} ~ ...`")


def without_name(formula: Expr) -> Expr:
    """What a `let` name stands for; any other formula itself."""
    while isinstance(formula, Named) and len(formula.args) == 2:
        formula = formula.args[0]
    return formula


def _with_subject_written_out(node: tree.Call, lowering: ScopeLowering) -> tree.Call:
    """`E[post]`, after `let post = theta | y`."""
    subject = lowering.named_subject(node.arguments[0]) if node.arguments and not node.conditions else None
    if isinstance(subject, tree.Given):
        return node._replace(arguments=subject.subjects, conditions=(*subject.conditions, *node.arguments[1:]))
    return node._replace(arguments=(subject, *node.arguments[1:])) if subject else node
