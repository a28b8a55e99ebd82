"""The law of a subject that involves arrays, or several variables: chooses the argument that finds it."""

from __future__ import annotations

from sympy import Add, Expr, Symbol, Tuple

from symbayes.algebra.conditions import Equal, Indicator
from symbayes.algebra.matrices import concrete, nodes
from symbayes.algebra.matrices.arithmetic import added, inverse, scaled_chain, times
from symbayes.algebra.matrices.entries import stacked, sum_of_entries
from symbayes.algebra.matrices.nodes import ArraySymbol, Entry, shape_of
from symbayes.algebra.matrices.polynomials import NotPolynomial, affine_in, bilinear
from symbayes.algebra.matrices.words import is_equal
from symbayes.algebra.nodes import Element, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions
from symbayes.algebra.written import Named, Vector, plain, rewritten, substitute
from symbayes.derive.context import Context, Found
from symbayes.derive.laws.distribution import law_of, law_or_improper_prior, of_variable, value_symbol
from symbayes.derive.laws.independent_parts import Letters, Piece, are_apart, in_pieces, with_pieces
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.linear_images import array_law_of, known_entries, linear_image, normal_law
from symbayes.derive.laws.members import Apart, members_in, shared_unknowns
from symbayes.derive.laws.predictive import mixture_of
from symbayes.derive.laws.several import joint_law, vouched
from symbayes.derive.laws.through_one_number import predicted_directly
from symbayes.derive.working.lemmas import cited
from symbayes.derive.working.wording import listed, state_law
from symbayes.errors import CannotDerive
from symbayes.families import families_named
from symbayes.model.array_laws import ArrayLaw, ArrayMember, member_of
from symbayes.model.laws import MixtureLaw
from symbayes.model.model import Model, Variable
from symbayes.model.working import Explain, Working


def multivariate_law(quantity: Expr, conditions: Conditions, context: Context) -> Found | None:
    """None where every unknown is a number, so that the scalar engine can go on."""
    g = fixed(quantity, conditions)
    unknowns = context.unknown_in(g, conditions)
    if isinstance(g, Tuple) and all(isinstance(part, Entry) for part in g):
        g = stacked(g.args)
        quantity = Vector(*quantity.args) if isinstance(quantity, Tuple) else g
    if isinstance(g, Tuple) or concrete.is_concrete(g) and all(cell in unknowns for cell in concrete.entries_of(g)):
        return joint_law(quantity, conditions, context)
    if (view := of_members(g, conditions, context)) is not None:
        return law_of(quantity, *view)
    if not g.is_Matrix and not has_unknown_array(unknowns, conditions, context):
        return None
    if not unknowns:
        raise CannotDerive("{} is known, given the conditions", quantity)
    if any(isinstance(name, Element) for name in unknowns):
        raise CannotDerive(
            "{0} is a whole sample: ask for p({0}), or declare one more member".format(unknowns[-1].name)
        )
    refuse_other_entries(unknowns, conditions)
    if g == unknowns[0] and not known_entries(g, conditions):
        return vouched(g, conditions, predicted_directly(g, conditions, context) or of_variable(g, conditions, context))
    if not any(name.is_Matrix for name in unknowns) and not g.is_Matrix:
        return None
    if mixture := components_of(unknowns, conditions, context):
        return _of_mixture(quantity, conditions, context, *mixture)
    if g.is_Matrix:
        return _of_array(quantity, g, unknowns, conditions, context)
    return _of_number(quantity, g, unknowns, conditions, context)


def components_of(
    unknowns: list[Symbol], conditions: Conditions, context: Context
) -> tuple[Found, list[tuple[Expr, Context]]] | None:
    """If the one unknown is an array whose law is a mixture: each weight, with a model that is just that component."""
    x = unknowns[0]
    if unknowns[1:] or not x.is_Matrix or known_entries(x, conditions):
        return None
    try:
        found = law_or_improper_prior(x, conditions, context)
    except CannotDerive:
        return None
    if not isinstance(found.law, MixtureLaw):
        return None
    known, data = context.facts(conditions).conditions, context.data.without([x])
    models = ((weight, Model([Variable(x, law, frozenset())], known)) for weight, law in found.law.components)
    return found, [(weight, context.with_(model, data)) for weight, model in models]


def _of_mixture(
    quantity: Expr, conditions: Conditions, context: Context, whole: Found, views: list[tuple[Expr, Context]]
) -> Found:
    g = Named(fixed(quantity, conditions), value_symbol(quantity, context).name)
    rows = [(weight, law_of(g, NO_CONDITIONS, view).law) for weight, view in views]
    law = mixture_of(rows[0][1].variable, rows, context.facts(conditions))

    def explain(work: Working) -> None:
        whole.explain(work)
        work.say(
            "A function of {} has the mixture of its distributions under the components, with the same weights:",
            whole.law.variable,
        )
        state_law(work, quantity, conditions, law)

    return cited(quantity, conditions, law, explain)


def fixed(quantity: Expr, conditions: Conditions) -> Expr:
    """The plain quantity, with the values that the conditions set."""
    values = {name: value for name, value in conditions.fixed.items() if name.is_symbol}
    return substitute(plain(quantity), values)


def of_members(g: Expr, conditions: Conditions, context: Context) -> tuple[Conditions, Context] | None:
    """Where members of a sample of arrays are named, a view of the model that has them as variables."""
    members = members_in(g, conditions, context)
    if not any(member.is_Matrix for member in members):
        return None
    if shared := shared_unknowns(members, conditions, context):
        raise CannotDerive("beside a whole sample, {} can be asked about only given {}", members[0], shared[0])
    apart = Apart(members, conditions, context, g)
    if apart.has_others:
        raise CannotDerive("{} holds both one member and a statistic of its sample", g)
    return apart.conditions, apart.context


def has_unknown_array(unknowns: list[Symbol], conditions: Conditions, context: Context) -> bool:
    """Whether one of these variables is an array, or is tied to an array that is not known."""
    if any(name.is_Matrix for name in unknowns):
        return True
    variables = [context.model.owner(name) for name in unknowns]
    return bool(variables) and any(name.is_Matrix for name in Joint(variables, conditions, context).latent)


def refuse_other_entries(unknowns: list[Symbol], conditions: Conditions) -> None:
    for name in conditions.observed:
        if isinstance(name, Entry) and unknowns != [name.whole]:
            raise CannotDerive(
                "{} can be a condition only in a question about the other entries of {}", name, name.whole
            )


def are_unlinked(unknowns: list[Symbol], conditions: Conditions, context: Context) -> bool:
    """Whether no chain of unknowns links any two, which makes them independent whatever their laws are."""
    reached = [{name, *Joint([name], conditions, context).latent} for name in unknowns]
    return sum(map(len, reached)) == len(set().union(*reached))


def pieces_of(
    whole: Expr, g: Expr, unknowns: list[Symbol], conditions: Conditions, context: Context
) -> tuple[Expr, list[Piece]]:
    """`g` is the plain form of `whole`. The unknowns have to be independent."""
    letters, pieces = Letters(whole, context), []
    for name in unknowns:
        if isinstance(name, ArraySymbol):
            g, more = in_pieces(g, name, conditions, context, letters)
            pieces += more
    return g, pieces


def show_pieces(work: Working, pieces: list[Piece]) -> None:
    for piece in pieces:
        piece.found.explain(work)
    if len(pieces) > 1 and are_apart(pieces):
        work.say(f"The variables {listed(len(pieces))} are independent.", *(piece.letter for piece in pieces))


def _of_number(quantity: Expr, g: Expr, unknowns: list[Symbol], conditions: Conditions, context: Context) -> Found:
    if not are_unlinked(unknowns, conditions, context):
        raise CannotDerive(
            f"no rule here gives the distribution of a function of {listed(len(unknowns))}, which depend on each other",
            *unknowns,
        )
    rewritten_g, pieces = pieces_of(quantity, g, unknowns, conditions, context)
    u = value_symbol(quantity, context)
    if len(pieces) == 1 and rewritten_g == pieces[0].letter:
        found = pieces[0].found

        def explain_piece(work: Working) -> None:
            found.explain(work)
            work.vouch(quantity, "=", pieces[0].written)

        return Found(found.law, explain_piece)
    if any(piece.letter == u for piece in pieces):
        u = Letters(Tuple(quantity, *(piece.letter for piece in pieces)), context).new(g)
    inner = law_of(Named(rewritten_g, u.name), conditions, with_pieces(pieces, context))

    def explain(work: Working) -> None:
        show_pieces(work, pieces)
        meaning = quantity.args[0] if isinstance(quantity, Named) else quantity
        spelled = rewritten(rewritten_g, {piece.letter: piece.written for piece in pieces})
        work.vouch(rewritten(meaning, conditions.fixed), "=", rewritten(spelled, conditions.fixed))
        if any(piece.written != piece.quantity for piece in pieces):
            work.say("In these terms, {}.", Equal(meaning, rewritten_g))
        inner.explain(work)

    return cited(quantity, conditions, inner.law, explain)


def _of_array(quantity: Expr, g: Expr, unknowns: list[Symbol], conditions: Conditions, context: Context) -> Found:
    x, name = unknowns[0], value_symbol(quantity, context).name
    try:
        if len(unknowns) > 1 and all(other.is_Matrix and other.space == nodes.REAL for other in unknowns):
            return _of_sum(quantity, ArraySymbol(name, shape_of(g)), g, unknowns, conditions, context)
        if len(unknowns) == 1 and isinstance(x, ArraySymbol):
            whole = array_law_of(x, conditions, context)
            if x.space == nodes.REAL:
                return linear_image(quantity, ArraySymbol(name, shape_of(g)), x, whole, conditions, context)
            if known_entries(x, conditions):
                raise NotPolynomial
            u = ArraySymbol(name, shape_of(g), x.space, x.total)
            own = member_of(whole.law)
            member, why = _of_matrix(g, x, own, context) if x.space == nodes.DEFINITE else _merged(g, x, own)

            def explain(work: Working) -> None:
                whole.explain(work)
                work.say(why)
                state_law(work, quantity, conditions, ArrayLaw(u, member))

            return cited(quantity, conditions, ArrayLaw(u, member), explain)
    except NotPolynomial:
        pass
    raise CannotDerive("no rule here gives the distribution of {}; its mean, or one entry, may have one", quantity)


def _of_matrix(g: Expr, x: Symbol, member: ArrayMember, context: Context) -> tuple[ArrayMember, str]:
    coefficient, chain = scaled_chain(g)
    if chain not in ((x,), (inverse(x),)) or x in symbols_of(coefficient) or context.all_facts().sign(coefficient) != 1:
        raise NotPolynomial
    df, scale = member.parameters.values()
    if chain == (x,):
        return ArrayMember(member.family, [df, times(coefficient, scale)]), "A factor only changes the scale, so"
    if not member.family.inverse:
        raise NotPolynomial
    other = families_named(member.family.inverse)[0]
    why = f"A matrix is {member.family.title} just when its inverse is {other.title}, with the inverse scale. So"
    return ArrayMember(other, [df, times(coefficient, inverse(scale))]), why


def _merged(g: Expr, x: Symbol, member: ArrayMember) -> tuple[ArrayMember, str]:
    """A vector whose entries are sums of those of `x`, and that still has all of them."""
    if not concrete.is_concrete(g) or g.shape[1] != 1 or not is_equal(sum_of_entries(g), x.total):
        raise NotPolynomial
    cells = [Add.make_args(cell) for cell in concrete.entries_of(g)]
    if not all(isinstance(term, Entry) and term.whole == x for cell in cells for term in cell):
        raise NotPolynomial
    *count, weights = member.parameters.values()
    return ArrayMember(
        member.family, [*count, substitute(g, {x: weights})]
    ), "Merging categories adds up their parameters, so"


def _of_sum(
    quantity: Expr, u: Symbol, g: Expr, unknowns: list[Symbol], conditions: Conditions, context: Context
) -> Found:
    parts = [array_law_of(name, conditions, context) for name in unknowns]
    if not are_unlinked(unknowns, conditions, context) or any(not part.law.traits.is_gaussian for part in parts):
        raise NotPolynomial
    slopes = [affine_in(g, name)[0] for name in unknowns]
    if any(symbols_of(slope).intersection(unknowns) for slope in slopes):
        raise NotPolynomial
    means, spreads = zip(*(part.law.member.standard.values() for part in parts), strict=True)  # type: ignore[union-attr]
    shape = added(*(bilinear(slope, spread, slope) for slope, spread in zip(slopes, spreads, strict=True)))
    law = normal_law(u, substitute(g, dict(zip(unknowns, means, strict=True))), shape, context.facts(conditions))

    def explain(work: Working) -> None:
        for part in parts:
            part.explain(work)
        work.say("A linear function of independent normal vectors is normal, and their covariances add up:")
        state_law(work, quantity, conditions, law)

    return cited(quantity, conditions, law, explain)


def as_numbers(g: Expr, conditions: Conditions, context: Context) -> tuple[Expr, Context, Explain]:
    """A function of arrays through independent numbers, with a view of the model that has those as variables."""
    unknowns = context.unknown_in(g, conditions)
    if not are_unlinked(unknowns, conditions, context):
        raise CannotDerive(f"this method cannot take {listed(len(unknowns))}, which depend on each other", *unknowns)
    body, pieces = pieces_of(g, g, unknowns, conditions, context)

    def explain(work: Working) -> None:
        show_pieces(work, pieces)
        work.say("In these terms, the question is about {}.", body.args[0] if isinstance(body, Indicator) else body)

    return body, with_pieces(pieces, context), explain
