"""The tail of a count is computed as an incomplete gamma or beta function, and printed as the count's own cdf."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Expr, S, Tuple

from symbayes.algebra.calculus import SumOf
from symbayes.algebra.conditions import Equal, InRange
from symbayes.algebra.nodes import contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import CdfOfFamily, Distribution
from symbayes.algebra.rational import same
from symbayes.algebra.special import TABULATED
from symbayes.algebra.written import Negated, Terms, plain, rewritten
from symbayes.derive.context import Context
from symbayes.families import families_named
from symbayes.families.family import Member, X
from symbayes.model.facts import Facts
from symbayes.model.working import Sentence, Working, formulas_in


def name_count_tails(work: Working, context: Context) -> None:
    shown = Tuple(*formulas_in(*work.blocks))
    if not contains(shown, TABULATED) or not (counts := [*_counts(shown, context)]):
        return
    facts = context.all_facts().also(*(need for step in work.steps() for need in step.where))
    facts = facts.also(*(InRange(name, S.NegativeInfinity, S.Infinity) for name in _running(shown)))
    for tail in (node for node in subexpressions(shown) if isinstance(node, TABULATED)):
        for member, written in _as_cdfs(plain(tail), counts, facts):
            work.typed[tail] = work.typed[plain(tail)] = written
            work.glossary[tail] = _definition(member, {*work.shown.taken, *(name.name for name in symbols_of(shown))})
            break


def _running(shown: Expr) -> Iterator[Expr]:
    """The letters that run over whole numbers."""
    for node in subexpressions(shown):
        if isinstance(node, SumOf):
            yield node.variable
        elif isinstance(node, Distribution) and _count(node):
            yield node.args[1].expr


def _counts(shown: Expr, context: Context) -> Iterator[Member]:
    """The laws of the model and of the working, also at the given values."""
    declared = (variable.law.member for variable in context.model.variables.values())
    derived = (_count(node) for node in subexpressions(shown) if isinstance(node, Distribution))
    for member in (*declared, *derived):
        if member and member.family.discrete and member.family.cdf:
            yield from (member, member.mapped(context.data.put_in))


def _count(law: Distribution) -> Member | None:
    values = [value for _, value in law.parameters]
    words = {getattr(value, "text", None) for value in values}
    variants = (it for it in families_named(law.family) if it.discrete and words >= {*it.options.values()})
    return next((Member(family, values[: len(family.forms[0].names)]) for family in variants), None)


def _as_cdfs(tail: Expr, counts: list[Member], facts: Facts) -> Iterator[tuple[Member, Expr]]:
    for member in counts:
        for formula, is_upper in ((member.cdf(X), False), (member.survival(X), True)):
            if formula is None or formula.func != tail.func:
                continue
            pairs = [*zip(formula.args, tail.args, strict=True)]
            at = next(facts.tidy(X + value - slot) for slot, value in pairs if X not in symbols_of(slot - X))
            if facts.is_whole(at) and all(same(rewritten(slot, {X: at}), value) for slot, value in pairs):
                cdf = _cdf(member, at)
                yield member, Terms(S.One, Negated(cdf)) if is_upper else cdf


def _cdf(member: Member, at: Expr) -> Expr:
    return CdfOfFamily(member.cdf(at), member.family.aliases[0], at, *member.arguments)


def _definition(member: Member, taken: set[str]) -> Sentence:
    """With a letter for each parameter that is a formula or a number."""
    free = (symbol(letter + mark) for mark in ("", "_prime") for letter in "kjuvsl" if letter + mark not in taken)
    last, running = next(free), next(free)
    member = member.mapped(lambda value: value if value.is_Symbol else next(free))
    total = SumOf(member.density(running), running, member.support.lower, last)
    return Sentence(f"Here {{}} is the {member.family.title} cdf.", (Equal(_cdf(member, last), total),))
