"""`argmin`, `argmax`, `minimum` and `maximum`."""

from __future__ import annotations

from sympy import Symbol

from symbayes.algebra.nodes import At, by_name, symbols_of
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import plain
from symbayes.derive.working.wording import listed
from symbayes.errors import InputError
from symbayes.model.working import Sentence
from symbayes.notation import tree
from symbayes.problem.questions.calls import Asking, QueryCall, Reply
from symbayes.problem.reading.query_record import Query


def _variables(call: QueryCall) -> list[Symbol]:
    node = call.option_node("over", "a")
    names = [plain(call.lowering.lower(part)) for part in (node.items if isinstance(node, tree.Group) else [node])]
    if not all(type(name) in (Symbol, At) for name in names) or len(set(names)) < len(names):
        raise InputError("over names one number, or several in round brackets: write over=a", span=node.span)
    return names


def _extremum(call: QueryCall) -> Reply:
    from symbayes.derive.formulas import extrema

    name, names = call.node.name, _variables(call)
    if len(call.arguments) != 1 or call.conditions.args:
        raise InputError(f"write {name}(formula, over=a); conditions go inside a query, as in E[theta | y]")
    context = call.context.with_(data=call.context.data.without(names))
    lowering = call.lowering.asking_within(Asking(context, call.asking.record))
    body = lowering.scalar(call.arguments[0])
    if loose := loose_elements(plain(body)):
        raise InputError("{} is a whole sample: write a sum or a mean of it", min(loose, key=by_name))
    needs = [need for need in context.provided if symbols_of(need).intersection(names)]
    context.within += needs
    context.provided[:] = [need for need in context.provided if need not in needs]
    if names[1:]:
        supports = {x: extrema.allowed_values(x, plain(body), context, needs) for x in names}
        query, answer = extrema.over_all(name, body, supports, context)
    else:
        ranges = extrema.allowed_ranges(names[0], plain(body), context, needs)
        query, answer = extrema.over_ranges(name, body, names[0], ranges, context)
    word, listing = "greatest" if "max" in name else "least", listed(len(names))
    if name.startswith("arg"):
        return Reply(query, answer, Sentence(f"Find the {listing} for which {{}} is {word}.", (*names, body)))
    return Reply(query, answer, Sentence(f"Find the {word} value of {{}} over {listing}.", (body, *names)))


QUERIES = [Query(name, _extremum, ("over",)) for name in ("argmin", "argmax", "minimum", "maximum")]
