"""Short names, like `b_n`, for the long parameters of a posterior, so that the working which uses it stays readable."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sympy import Add, Basic, Expr, S, Symbol, Tuple, together

from symbayes.algebra.conditions import Cases, Equal, Extreme, relation
from symbayes.algebra.nodes import At, Element, contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Distribution
from symbayes.algebra.rational import same
from symbayes.algebra.samples import Aggregate, Total, loose_elements
from symbayes.algebra.tidy import size, tidy
from symbayes.algebra.written import Fraction, Named, plain, rewritten, substitute
from symbayes.derive.working.in_numbers import go_on_in_numbers, is_best_in_numbers, with_numbers
from symbayes.derive.working.numbers import is_from_a_table, readable
from symbayes.families.family import Member
from symbayes.kernels.integrated import is_closed
from symbayes.kernels.naming import is_long_normaliser
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw
from symbayes.model.working import Chain, Working, formulas_in

LONG_TO_REUSE = 8
LONG_TO_STATE = 17
WORTH_A_NAME = 15  # the ink of all the uses of one parameter
_LETTERS = {"var": "v", "sd": "s", "precision": "tau", "shape": "a", "df": "nu", "a": "a", "p": "q", "s2": "v"}


class Letter(NamedTuple):
    """For the name of a part. The prior's `own` letter is preferred, where it can be told, as in `b + ...`."""

    usual: str
    own: str = ""
    is_normaliser: bool = False


_NORMALISER = Letter("Z", is_normaliser=True)


def long_parts(member: Member, x: Symbol, keep: Collection[Symbol], limit: float) -> dict[Expr, Letter]:
    """The parts of the parameters that deserve a name, each with a letter for it. None holds a symbol of `keep`."""
    parts = {}
    for name, value in member.parameters.items():
        if value.is_Matrix:
            continue
        if is_from_a_table(value) or isinstance(value, Cases):
            continue  # it is shown as a number, or case by case
        for part in [*_long_sums(value), value]:
            is_long = size(part) > limit and not isinstance(part, Aggregate)
            if is_long and not symbols_of(part).intersection(keep) and not loose_elements(part):
                parts[part] = _letter(part, name if part is value else "", x)
                break
    return parts


def _long_sums(formula: Basic) -> Iterator[Expr]:
    """Not those inside a short form, which has its own name."""
    if size(formula) > LONG_TO_STATE:
        yield from [formula] if formula.is_Add else ()
        for part in formula.args:
            yield from _long_sums(part)


def parts_of(law: Law, keep: Collection[Symbol], limit: float) -> dict[Expr, Letter]:
    """The long parameters of a law, and its normalising constant if that is long."""
    parts = long_parts(law.member, law.variable, keep, limit) if law.member else {}
    if isinstance(law.density, Fraction) and not isinstance(law, MemberLaw):
        total = law.density.args[1]
        if (
            is_long_normaliser(total)
            and not symbols_of(total).intersection([law.variable, *keep])
            and not loose_elements(total)
        ):
            parts[total] = _NORMALISER
    return parts


def named(work: Working, parts: dict[Expr, Letter], only_known: bool = False) -> tuple[dict[Expr, Expr], list[Expr]]:
    """A name for each part, and those of the names that the problem has yet to define."""
    known = [*work.shown.own_names.values(), *(entry[1] for entry in work.shown.of_kind("shorthand"))]
    names, new = {}, []
    for part, (usual, own, is_normaliser) in parts.items():
        name = next((old.name for old in known if not plain(old).is_Matrix and same(plain(old), part)), None)
        if name is None and only_known:
            continue
        if name is None:
            # x′ would look like a new observation.
            letter = own if own and symbol(own) not in work.shown.random else usual
            taken = {*work.shown.taken, *(old.name for old in known), *(s.name for s in symbols_of(part))}
            suffixes = (["_n"] if any(isinstance(s, Element) for s in symbols_of(Tuple(*parts))) else []) + [
                "_prime",
                "_star",
                "_tilde",
            ]
            if free := "_".join(free_letters(part)):
                suffixes = [f"_star_{free}", f"_tilde_{free}"]
            choices = (f"{stem}{suffix}" for stem in (letter, *"cdgh") for suffix in suffixes)
            if is_normaliser:
                choices = (f"Z{k or ''}" for k in range(len(taken) + 1))
            name = next((choice for choice in choices if choice not in taken), f"c{len(known)}")
            new.append(Named(part, name))
            known.append(new[-1])
            work.shown.add(("shorthand", new[-1]))
        names[part] = Named(part, name)
    return names, new


def free_letters(part: Expr) -> list[str]:
    """Of the member or the group that a formula is about."""
    places = [at for name in symbols_of(part) if isinstance(name, At) for at in name.indices]
    places += [node.right for node in subexpressions(part) if isinstance(node, Equal) and node.left.is_Symbol]
    return sorted({at.name for at in places if type(at) is Symbol and len(at.name) == 1})


def define(work: Working, lead: str, names: Sequence[Expr], data: Data | None = None) -> None:
    """With the data, each that comes to a number is given that too."""
    for position, name in enumerate(names):
        work.say("and" if position else lead)
        chain = work.chain(name, inline=True).equals(name.args[0])
        if data and is_closed(name.args[0]) and not symbols_of(number := data.put_in(plain(name))):
            chain.equals(readable(number))


class Shorthand:
    """Lets a derivation run on laws whose long parameters are single symbols, which is quicker as well as clearer."""

    def __init__(self, laws: Sequence[Law], keep: Collection[Symbol], facts: Facts) -> None:
        members = [law.member for law in laws if law.member]
        self._parts = {part: letter for law in laws for part, letter in _parts_to_reuse(law, keep, facts.data).items()}
        self._symbols = {part: symbol(f"short {k}") for k, part in enumerate(self._parts)}
        self._meanings = {short: part for part, short in self._symbols.items()}
        self._laws, self._outer, self.facts = laws, facts, facts
        if self._parts:
            values = {short: facts.data.put_in(part) for short, part in self._meanings.items()}
            data = facts.data.with_numbers({short: v for short, v in values.items() if facts.data.is_numeric(v)})
            signs = [
                relation(short, ">" if side == 1 else "<", S.Zero)
                for short, part in self._meanings.items()
                if (side := 1 if self._parts[part].is_normaliser else facts.side(part))
            ]
            needs = [self.short(need) for member in members for need in member.conditions]
            self.facts = Facts([*facts.conditions, *signs, *(c for c in needs if not symbols_of(c) & set(keep))], data)

    def short(self, expr: Expr) -> Expr:
        return rewritten(expr, self._symbols) if self._parts else expr

    def law(self, law: Law) -> Law:
        return law.mapped(self.short) if self._parts else law

    def full(self, expr: Expr) -> Expr:
        if not self._meanings.keys() & symbols_of(expr):
            return expr
        full = self._outer.tidy(substitute(plain(expr), self._meanings))
        return self._outer.tidy(_unstacked(full))

    def as_quotient(self, expr: Expr) -> Expr | None:
        """A formula in the short symbols as one number over another, if working reads best in numbers."""
        data = self._outer.data
        if not any(is_best_in_numbers(law, data) for law in self._laws) or not self._meanings.keys() & symbols_of(expr):
            return None
        top, bottom = (with_numbers(substitute(half, self._meanings), data) for half in expr.as_numer_denom())
        return top if bottom == 1 else Fraction(top, bottom)

    def full_law(self, law: Law) -> Law:
        return law.mapped(self.full) if self._parts else law

    def open_conditions(self, conditions: Sequence[Expr]) -> list[Expr]:
        restored = [substitute(condition, self._meanings) for condition in conditions]
        return [condition for condition in restored if not self._outer.holds(condition)]

    @contextmanager
    def shown(self, work: Working, may_be_numbers: bool = False) -> Iterator[None]:
        """Working that is added inside may use the short symbols. A name is only coined if it saves some writing."""
        start = len(work.blocks)
        if work.numbers or may_be_numbers and any(go_on_in_numbers(work, law, self._outer.data) for law in self._laws):
            yield
            work.rewrite_from(start, self._meanings)
            return
        yield
        uses = Counter(node for formula in formulas_in(*work.blocks[start:]) for node in subexpressions(formula))
        saved = {part: uses[short] * size(part) for part, short in self._symbols.items()}
        is_worthwhile = any(uses[self._symbols[part]] > 1 and ink > WORTH_A_NAME for part, ink in saved.items())
        used = {part: letter for part, letter in self._parts.items() if saved[part]}
        wanted = used if is_worthwhile else {part: letter for part, letter in used.items() if letter.is_normaliser}
        names, new = named(work, wanted)
        names = named(work, used, only_known=True)[0] | names
        if len(names) < len(used) and not is_worthwhile:  # half of a set of names would only puzzle
            names = {part: name for part, name in names.items() if size(part) > LONG_TO_REUSE or part in wanted}
        work.rewrite_from(start, {short: names.get(part, part) for part, short in self._symbols.items()})
        inside, work.blocks = work.blocks[start:], work.blocks[:start]
        define(work, "Write", new, self._outer.data)
        work.concluded += len(work.blocks) - start if work.concluded > start else 0
        work.blocks += inside


def _unstacked(formula: Expr) -> Expr:
    return together(formula) if _storeys(formula) > 2 else formula


def _storeys(formula: Basic) -> int:
    """How deep its fractions are nested."""
    if not (formula.is_Add or formula.is_Mul or formula.is_Pow and formula.exp.is_Integer):
        return 0
    return bool(formula.is_Pow and formula.exp < 0) + max(map(_storeys, formula.args))


def _parts_to_reuse(law: Law, keep: Collection[Symbol], data: Data) -> dict[Expr, Letter]:
    """Where a sample has updated a parameter, all that have changed get names, so that they read as a set."""
    values = Tuple(*law.member.parameters.values()) if law.member else Tuple()
    parts = parts_of(law, keep, 2 if contains(values, Aggregate) or is_best_in_numbers(law, data) else LONG_TO_REUSE)
    return {
        part: letter
        for part, letter in parts.items()
        if not isinstance(part, Total) and not (part.is_Mul and size(part) < 4)
    }


def _letter(part: Expr, parameter: str, x: Symbol) -> Letter:
    stems = {name.name.rstrip("0123456789"): name for name in symbols_of(part)}
    if parameter in ("mean", "location", "meanlog"):
        of_variable = x.name.rstrip("0123456789") if x.name.isalnum() else "m"
        return Letter(next((stem for stem in ("m", "mu") if stem in stems), of_variable))
    pieces = part.args if isinstance(part, Extreme) else Add.make_args(part)
    alone = [stem for stem, name in stems.items() if name in pieces and stem not in ("n", "")]
    is_typed = part.is_Add and part.as_coeff_Add()[0] not in (0, 1, -1)  # then the letter is the data's
    return Letter(_LETTERS.get(parameter, "b"), min(alone) if alone and not is_typed else "")


def spell_out_result(work: Working, is_alone: bool) -> None:
    """A result that is short enough ends in the question's own letters, as the answer key has it.

    One that `is_alone`, without the working that coined the names, may be longer.
    """
    coined = {entry[1]: plain(entry[1]) for entry in work.shown.of_kind("shorthand")}
    for chain in (block for block in work.blocks if coined and isinstance(block, Chain)):
        if not (chain.steps and (last := chain.steps[-1]).boxed and last.relation in ("=", "~")):
            continue
        full = rewritten(last.right, coined)
        if full != last.right:
            knots = (it for it in subexpressions(full) if it.is_Pow and it.exp is S.Half or _storeys(it) > 2)
            full = rewritten(full, {knot: tidy(_unstacked(plain(knot))) for knot in knots})
        formulas = [value for _, value in full.parameters] if isinstance(full, Distribution) else [full]
        if (
            full == last.right
            or sum(size(plain(formula)) for formula in formulas) > (4 if is_alone else 1.5) * LONG_TO_STATE
        ):
            continue
        if last.relation == "~":
            chain.steps[-1], chain.last = last._replace(right=full), full
        else:
            chain.steps[-1] = last._replace(boxed=False)
            chain.equals(full).box()
