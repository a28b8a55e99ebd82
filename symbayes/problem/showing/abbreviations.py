"""Names that working uses in place of formulas: the author's `let` names, and `S` for a long sum over the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile

from sympy import Add, Basic, Expr, Symbol, Tuple

from symbayes.algebra.calculus import Binder, Computed
from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import has_arrays, symbol, symbols_of
from symbayes.algebra.queries import Distribution
from symbayes.algebra.rational import same
from symbayes.algebra.samples import Aggregate, Total
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Answered, Approximate, Filled, Named, plain
from symbayes.derive.working.conclusion import MAX_SHOWN_SIZE
from symbayes.derive.working.wording import listed
from symbayes.errors import SymbayesError
from symbayes.model.ledger import Ledger
from symbayes.model.model import Model
from symbayes.model.working import BareLead, Block, Chain, Sentence, Working, formulas_in
from symbayes.notation import tree
from symbayes.notation.tree import Statement
from symbayes.problem.reading.expressions import ScopeLowering, remainder
from symbayes.problem.reading.scope import Scope

LONG_STATISTIC = 4.5  # a sum of squares is one, and a plain sum is not
OFTEN = 4
LONG_PARAGRAPH = 3  # sentences
_OPAQUE = Named | Answered | Computed | Approximate


def own_names(scope: Scope, model: Model, printed: Collection[Statement]) -> dict[Expr, Expr]:
    """By what they stand for. A function of a parameter is a change of variable, and no abbreviation."""
    names = {plain(named): named for named in (remainder(name, scope) for name in scope.remainders)}
    if not printed:
        return names
    parameters = _parameters(model)
    for name, definition in scope.definitions.items():
        if definition.parameters is None and not definition.part and definition.statement in printed:
            with suppress(SymbayesError):  # it holds a query, or is at fault; either shows where it is used
                named = ScopeLowering(scope, definition.statement.text).lower(tree.Name(name, definition.body.span))
                meaning = plain(named)
                used = set(map(model.owner, symbols_of(meaning)))
                if isinstance(named, Named) and used and meaning.args and not used & parameters:
                    names.setdefault(meaning, named)
    return names


def abbreviate(work: Working, model: Model, may_coin: bool) -> None:
    """Except in a line that says what the name is."""
    if may_coin:
        _name_statistic(work, model)
        _shorten_long_result(work)
    names = _names(work.shown)
    if not names:
        return
    kept = {at: block for at, block in enumerate(work.blocks) if _defines(block, names)}
    work.blocks = [block for at, block in enumerate(work.blocks) if at not in kept]
    work.map_from(0, lambda formula: _abbreviated(formula, names))
    for at, block in kept.items():
        work.blocks.insert(at, block)
    for chain in (block for block in work.blocks if isinstance(block, Chain) and block.last in names.values()):
        if chain.steps and (last := chain.steps[-1]).boxed and last.relation == "=":
            chain.steps[-1] = last._replace(boxed=False)
            chain.equals(plain(chain.last)).box()


def _shorten_long_result(work: Working) -> None:
    """One that is too long to read takes the names that the exercise has given to updated parameters."""
    coined = {plain(name): name for _, name in work.shown.of_kind("shorthand")}
    for chain in (block for block in work.blocks if coined and isinstance(block, Chain) and block.steps):
        last = chain.steps[-1]
        if last.boxed and last.relation == "=" and size(last.right) > MAX_SHOWN_SIZE and not has_arrays(last.right):
            chain.last = _abbreviated(last.right, coined)
            chain.steps[-1] = last._replace(right=chain.last)


def _names(shown: Ledger) -> dict[Expr, Expr]:
    return shown.own_names | {plain(name): name for _, name in shown.of_kind("statistic")}


def _name_statistic(work: Working, model: Model) -> None:
    """It is defined at the start of the paragraph that first needs it."""
    names, observed = _names(work.shown), _observed(model)
    letter = next(
        (it for it in ("S", "T", "Q") if it not in {*work.shown.taken, *(n.name for n in names.values())}), ""
    )
    found = [
        (at, total) for at, block in enumerate(work.blocks) for part in formulas_in(block) for total in _totals(part)
    ]
    counts = Counter(total for _, total in found if plain(total) not in names and symbols_of(total) <= observed)
    for total, count in counts.most_common(1) if letter else ():
        if count >= OFTEN and size(total) > LONG_STATISTIC and not has_arrays(total):
            at = _paragraph_start(work.blocks, next(at for at, other in found if other == total))
            work.shown.add(("statistic", name := Named(total, letter)))
            work.blocks.insert(at, Sentence("Write {}.", (Equal(name, total),)))


def define_hidden_names(work: Working, hidden: Collection[str]) -> None:
    """A name from a block that the reader does not see is defined in the first working that has it."""
    for chain in [block for block in work.blocks if hidden and isinstance(block, Chain)]:
        used = (name for formula in formulas_in(chain) for name in _printed_names(formula) if name.name in hidden)
        spelled_out = {step.left for step in chain.steps if step.left.args[:1] == (step.right,)}
        if not (new := [name for name in used if work.is_new(("hidden name", name)) and name not in spelled_out]):
            continue
        at, definitions = work.blocks.index(chain), tuple(Equal(name, name.args[0]) for name in new)
        if at and isinstance(work.blocks[at - 1], BareLead):
            work.blocks[at - 1] = Sentence(f"With {listed(len(new))},", definitions)
        else:
            work.blocks.insert(0, Sentence(f"Write {listed(len(new))}.", definitions))


def _printed_names(formula: Basic) -> Iterator[Named]:
    if isinstance(formula, Named) and len(formula.args) == 2:
        yield from [formula] if formula.args[0].args else ()
    elif isinstance(formula, Named | Answered):
        for part in formula.args[2 if isinstance(formula, Named) else 1 :]:
            yield from _printed_names(part)
    elif not isinstance(formula, _OPAQUE):
        for part in formula.args[isinstance(formula, Distribution) :]:
            yield from _printed_names(part)


def _parameters(model: Model) -> set[Symbol]:
    return {parent for variable in model.variables.values() for parent in variable.parents}


def _observed(model: Model) -> set[Symbol]:
    """The samples on which no other variable depends, with their sizes."""
    parameters = _parameters(model)
    samples = [v for v in model.variables.values() if v.size is not None and v.symbol not in parameters]
    return {name for variable in samples for name in (variable.symbol, *symbols_of(variable.size))}


def _totals(formula: Basic) -> Iterator[Expr]:
    """Those that are printed."""
    if isinstance(formula, Total):
        yield formula
    elif not isinstance(formula, _OPAQUE):
        for part in formula.args[isinstance(formula, Distribution) :]:
            yield from _totals(part)


def _paragraph_start(blocks: Sequence[Block], at: int) -> int:
    """Where a definition can go. In a long paragraph the first sentence is about the display before it."""
    run = [*takewhile(lambda place: isinstance(blocks[place], Sentence), range(at - 1, -1, -1))]
    if len(run) >= LONG_PARAGRAPH and run[-1] and [*formulas_in(blocks[run[0]])]:
        return run[0]

    def starts(at: int) -> bool:
        block = blocks[at]
        return isinstance(block, Sentence) and block.template[:1].isupper() and not isinstance(blocks[at - 1], Sentence)

    return next(filter(starts, range(at, 0, -1)), 0)


def abbreviated_answer(answer: Expr, shown: Ledger) -> Expr:
    """In the author's names only, as the key is read without the working. A name alone would be no answer."""
    short = _abbreviated(answer, shown.own_names) if shown.own_names else answer
    return answer if short in shown.own_names.values() else short


def _defines(block: Block, names: Mapping[Expr, Expr]) -> bool:
    if isinstance(block, Sentence):
        letters = {*names.values(), *(symbol(name.name) for name in names.values())}
        return any(isinstance(part, Equal) and part.left in letters for part in block.formulas)
    return isinstance(block, Chain) and plain(block.start) in names


def _abbreviated(formula: Expr, names: Mapping[Expr, Expr]) -> Expr:
    if not isinstance(formula, Basic) or isinstance(formula, _OPAQUE) or not formula.args or not names:
        return formula
    if isinstance(formula, Binder | Filled):  # a name would hide a letter that runs, or that a number replaces
        hidden = formula.bound if isinstance(formula, Binder) else symbols_of(Tuple(*formula.values))
        names = {it: name for it, name in names.items() if isinstance(it, Aggregate) or not symbols_of(it) & hidden}
    for meaning, name in names.items():
        if _is_formula_for(formula, meaning):
            return name
    terms = set(formula.args) if formula.is_Add else set()
    for meaning, name in names.items():
        if meaning.is_Add and terms > set(meaning.args):
            return Add(name, *(_abbreviated(term, names) for term in terms - set(meaning.args)))
    parts = [_abbreviated(part, names) for part in formula.args]
    return formula if tuple(parts) == formula.args else formula.func(*parts)


def _is_formula_for(formula: Basic, meaning: Expr) -> bool:
    if not isinstance(formula, Expr) or symbols_of(formula) != symbols_of(meaning):
        return False
    value = plain(formula)
    is_arithmetic = all(part.is_Add or part.is_Mul or part.is_Pow for part in (value, meaning))
    return value == meaning or is_arithmetic and not has_arrays(Tuple(value, meaning)) and same(value, meaning)
