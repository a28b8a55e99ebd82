"""Rules for queries and distributions."""

from __future__ import annotations

from sympy import Expr, Lambda, Pow, S, Tuple

from symbayes.algebra import queries
from symbayes.algebra.moments import Constant, Slope, Under, factors_in
from symbayes.algebra.nodes import At, Element, Index, Label, contains
from symbayes.algebra.queries import Distribution, Observed
from symbayes.algebra.samples import loose_elements
from symbayes.outcome import Math
from symbayes.render.escape import latex_text
from symbayes.render.formulas import ink
from symbayes.render.formulas.arithmetic import alike, index_ink, product
from symbayes.render.formulas.families import by_convention
from symbayes.render.formulas.ink import ATOM, RELATED, Ink, applied
from symbayes.render.formulas.logic import listed
from symbayes.render.formulas.names import name_ink
from symbayes.render.formulas.ordering import names_in
from symbayes.render.formulas.pen import Pen, Rule
from symbayes.render.notation import Notation

_TALL_BAR = ink.Glue(Math(r" \;\Big|\; ", " | "), ink.NOTHING, Math(r"\Big|\; ", "| "))
_FAMILIES = {"StudentT": Math("t", "t"), "ChiSquared": Math(r"\chi^2", "χ²")}
_PARAMETERS = {"var": "variance", "cov": "covariance", "counts": "counting"}
# A summary's sign, and the option that becomes its subscript.
_SUMMARIES = {
    "quantile": (Math("q", "q"), "p"),
    "hpd": (ink.upright("HPD"), "level"),
    "equal_tail": (ink.upright("ETI"), "level"),
    "lower_bound": (Math("L", "L"), "level"),
    "upper_bound": (Math("U", "U"), "level"),
    "entropy": (Math("H", "H"), ""),
    "bayes_factor": (ink.upright("BF"), ""),
    "value_of_information": (ink.upright("VoI"), ""),
}
_DECISIONS = ("test", "decide")  # their losses are given in the words round the formula
_ESTIMATES = {"mle": "ML", "estimate": ""}


def _quantity(pen: Pen, quantity: Expr) -> Ink:
    """A random quantity by name. A sample stands whole, unless a sum or product runs over its members."""
    if isinstance(quantity, Tuple):
        return ink.joined([_quantity(pen, part) for part in quantity])
    if isinstance(quantity, Element) and pen.bound is None:
        return name_ink(quantity.name, pen.notation)
    return pen.unfilled().write(quantity)


def _relettered(node: Observed) -> Observed:
    """Under a sum that has taken another letter, a member's name goes with its value."""
    name, value = node.variable, node.value
    is_running = isinstance(name, At) and contains(name, Index) and getattr(value, "sample", None) == name.sample
    return queries.observed(value) if is_running else node


def _is_bare(pen: Pen, node: Observed) -> bool:
    return bool(node.value == node.variable and (isinstance(node.value, Element) or not pen.is_filled(node.value)))


def _observed(pen: Pen, node: Observed) -> Ink:
    node = _relettered(node)
    name = _quantity(pen, node.variable)
    return name if _is_bare(pen, node) else ink.joined([name, pen.write(node.value)], RELATED["="])


def _point(pen: Pen, node: Observed) -> Ink:
    """A density's argument. A letter may stand for the variable; a number has to say whose value it is."""
    if _is_bare(pen, node := _relettered(node)):
        return _quantity(pen, node.variable)
    value = pen.write(node.value)
    is_letter = any(map(str.isalpha, value.text)) and not isinstance(node.value, Label)
    return value if is_letter else _observed(pen, node)


def _conditions(pen: Pen, node: queries.Conditions) -> Ink:
    """A member that is declared apart goes without saying beside its sample."""
    if queries.Rest() in node.args:
        return Ink(r"\text{rest}", "rest")
    whole = {*node.observed, *(part.variable for part in node.parts if isinstance(part, queries.Others))}
    idle = [queries.observed(name) for name in node.symbolic if isinstance(name, At) and name.sample in whole]
    return ink.joined(pen.each(part for part in node.args if part not in idle))


def _slice(pen: Pen, node: queries.Slice) -> Ink:
    first, last = (index_ink(pen, end) for end in node.args[1:])
    return name_ink(node.variable.name, pen.notation, Math(f"{first.latex}:{last.latex}", f"{first.text}:{last.text}"))


def _others(pen: Pen, node: queries.Others) -> Ink:
    places = ink.joined([pen.small(place) for place in node.member.indices], ink.NO_GLUE)
    return name_ink(node.variable.name, pen.notation, Math(f"-{places.latex}", f"-{places.text}"))


def _given(pen: Pen, subject: Ink, conditions: queries.Conditions) -> Ink:
    if not conditions.args:
        constants = pen.unfilled().each(pen.notation.constants)
        return ink.joined([subject, ink.joined(constants)], ink.BAR) if constants else subject
    if subject.latex.startswith(r"\lvert"):  # or its bars would run into the bracket and the conditions
        subject = ink.affixed(Math(r"\,", ""), subject)
    return ink.joined([subject, pen.write(conditions)], _TALL_BAR if subject.tall else ink.BAR)


def _without_factors(conditions: queries.Conditions) -> queries.Conditions:
    others: queries.Conditions = queries.Conditions(*(part for part in conditions.args if not isinstance(part, Under)))
    return others


def _subject(pen: Pen, node: queries.Subject) -> Ink:
    if factors := factors_in(node.conditions):
        return applied(
            pen.write(factors), [_given(pen, _quantity(pen, node.quantity), _without_factors(node.conditions))]
        )
    return _given(pen, _quantity(pen, node.quantity), node.conditions)


def _density(pen: Pen, node: Expr, mark: str = "") -> Ink:
    is_pi = pen.notation.has_pi and all(
        names_in(point.variable).isdisjoint(pen.notation.data) for point in node.args[1:]
    )
    letter = name_ink((pen.settings.density or ("pi" if is_pi else pen.notation.density_letter)) + mark, pen.notation)
    points = ink.joined([_point(pen, point) for point in node.args[1:]])
    if factors := factors_in(node.args[0]):
        return applied(pen.write(factors), [_given(pen, points, _without_factors(node.args[0]))])
    return applied(letter, [_given(pen, points, node.args[0])])


def _cdf(pen: Pen, node: queries.CdfOf) -> Ink:
    point = node.args[1]
    at = _quantity(pen, point.variable) if _is_bare(pen, point) else pen.write(point.value)
    return applied(Math("F", "F"), [_given(pen, at, node.args[0])])


def _cdf_of_family(pen: Pen, node: queries.CdfOfFamily) -> Ink:
    name, (at, *parameters) = node.args[1].name, pen.each(node.args[2:])
    head = Math(rf"F_{{\mathrm{{{name}}}}}", f"F_{name}")
    return applied(head, [at, ink.joined(parameters, ink.COMMA)], glue=ink.SEMICOLON)


def _average(sign: Math, brackets: str | None = None) -> Rule:
    def rule(pen: Pen, node: queries.Average) -> Ink:
        inner = _unbound(pen, node)
        body = ink.joined(inner.each(node.body)) if isinstance(node.body, Tuple) else inner.write(node.body)
        kind = brackets or ("(" if pen.settings.brackets == "round" else "[")
        # An average that is the same for every member of a sample is given the whole of it.
        outer = pen if loose_elements(node.body) else pen._replace(bound=None)
        if (factors := factors_in(node.conditions)) is None:
            return applied(sign, [_given(outer, body, node.conditions)], kind)
        name = pen.write(factors)
        marked = Math(f"{sign.latex}_{ink.group(name.latex)}", f"{sign.text}_{name.text}") if factors.name else sign
        return applied(marked, [_given(pen._replace(bound=None), body, _without_factors(node.conditions))], kind)

    return rule


def _unbound(pen: Pen, node: Expr) -> Pen:
    if not pen.values:
        return pen
    return pen._replace(values={old: new for old, new in pen.values.items() if old not in node.bound})


def _summary(pen: Pen, node: queries.Summary) -> Ink:
    name, about, options = node.name, node.subject, node.options
    if name == "threshold":  # it is about no variable
        return applied(ink.upright(name), _options(pen, options), glue=ink.WIDE_COMMA)
    if not isinstance(about, queries.Subject):
        return applied(ink.upright(name), [pen.write(about), *_options(pen, options)])
    quantity, conditions = about.quantity, about.conditions
    if name in _ESTIMATES and isinstance(quantity, At):
        places = ink.joined([pen.small(place) for place in quantity.indices], ink.TIGHT_COMMA)
        return name_ink(quantity.owner, pen.notation, places.math, "hat")
    if name in _ESTIMATES and quantity.is_Symbol:
        return name_ink(quantity.name, pen.notation, "linear" if "linear" in options else _ESTIMATES[name], "hat")
    if name == "fisher":
        return applied(Math("I", "I"), [_quantity(pen, quantity)])
    if name == "observed_information" and quantity.is_Symbol:
        return applied(Math(r"\mathcal{J}", "𝓙"), [name_ink(quantity.name, pen.notation, accent="hat")])
    if name == "mutual_information":
        sides = [_quantity(pen, quantity), pen.write(conditions)]
        return applied(Math("I", "I"), sides, glue=ink.Glue(Math("; ", "; "), Math(";", ";"), ink.NOTHING))
    if name == "KL":
        other = options.get("to", quantity)
        other = other if isinstance(other, queries.Subject) else queries.subject(other, queries.NO_CONDITIONS)
        densities = [queries.density_of(side.quantity, side.conditions) for side in (about, other)]
        return applied(ink.upright("KL"), pen.each(densities), glue=ink.operator(r"\,\|\,", "‖"))
    sign, lowered = _SUMMARIES.get(name, (ink.upright(name), ""))
    if lowered in options:
        index = pen.small(options.pop(lowered))
        sign = Math(f"{sign.latex}_{ink.group(index.latex)}", f"{sign.text}_{ink.at_least(index, ATOM).text}")
    elif name not in _SUMMARIES and "_" in name:
        words = name.replace("_", " ").replace("bayes", "Bayes")
        sign = Math(rf"\text{{{words}}}", words)
    shown = [] if name in (*_SUMMARIES, *_DECISIONS) else _options(pen, options)
    return applied(sign, [ink.joined([pen.write(about), *shown], ink.SEMICOLON)])


def _slope(pen: Pen, node: Slope) -> Ink:
    by = pen.write(node.args[1])
    return Ink(rf"\frac{{\partial Q}}{{\partial {by.latex}}}", f"∂Q/∂{by.text}", ink.PRODUCT, ink.SLASH, tall=True)


def _options(pen: Pen, options: dict[str, Expr]) -> list[Ink]:
    """A loss is left out: the words around the formula give it."""
    return [_labelled(label, pen.write(value)) for label, value in options.items() if not isinstance(value, Lambda)]


def _labelled(label: str, value: Ink) -> Ink:
    words = _PARAMETERS.get(label, label).replace("_", " ")
    if not label:
        return value
    if len(label.rstrip("0123456789")) == 1 or not name_ink(label, _NO_NOTATION).text.isascii():
        return ink.joined([name_ink("s^2" if label == "s2" else label, _NO_NOTATION), value], RELATED["="])
    if value.latex.startswith("-") and len(value.text) < 12:  # after text, TeX would space it as a subtraction
        value = Ink(f"{{{value.latex}}}", value.text)
    return ink.affixed(Math(rf"\text{{{latex_text(words)} }} ", words + " "), value)


def _distribution(pen: Pen, node: Distribution) -> Ink:
    family, parameters = node.family, node.parameters
    if family == "Mixture":
        values = alike(pen, [value for _, value in parameters])
        terms = [product([weight, part]) for weight, part in zip(values[::2], values[1::2], strict=True)]
        return ink.joined(terms, ink.PLUS, ink.SUM)
    if family == "Table":
        colon = ink.Glue(Math(r"\colon ", ": "), Math(":", ":"), ink.NOTHING)
        points, masses = zip(*(entry for _, entry in parameters), strict=True)
        entries = [ink.joined(entry, colon) for entry in zip(pen.each(points), alike(pen, masses), strict=True)]
        return applied(ink.upright("Table"), entries, glue=ink.WIDE_COMMA)
    if parameters and parameters[-1][0] == "for":
        whole = _family(pen, family.removeprefix("Truncated "), parameters[:-1])
        return ink.joined([whole, pen.write(parameters[-1][1])], ink.word("for"))
    return _family(pen, family, parameters)


def _as_root(deviation: Expr) -> Expr:
    """`√20` shows the variance, which `2 √5` does not."""
    is_surd = deviation.is_Mul and deviation.is_number and (deviation**2).is_Integer
    return Pow(deviation**2, S.Half, evaluate=False) if is_surd else deviation


def _is_bracketed(shown: Ink) -> bool:
    return shown.text.startswith("(") and shown.text_level == ATOM and shown.text.endswith(")")


def _family(pen: Pen, family: str, parameters: list[tuple[str, Expr]]) -> Ink:
    convention = pen.notation.conventions.get(family)
    sign = ink.upright(family.replace(" ", ""))
    if latex := pen.notation.family_signs.get(family):
        sign = Math(latex, convention.title if convention else family)
    if convention and parameters and family not in _FAMILIES:
        parameters = by_convention(family, parameters, convention)
    elif family in _FAMILIES and parameters:
        df, letter, parameters = index_ink(pen, parameters[0][1]), _FAMILIES[family], parameters[1:]
        sign = Math(f"{letter.latex}_{ink.group(df.latex)}", letter.text + ink.subscript(df.text))
    if not parameters:
        return Ink(*sign)
    parameters = [(label, _as_root(value) if label == "sd" else value) for label, value in parameters]
    values = alike(pen, [value for _, value in parameters])
    if [label for label, _ in parameters] == [""] and parameters[0][1].is_Matrix and _is_bracketed(values[0]):
        return ink.affixed(sign, values[0])  # a vector that is printed as a list needs no more brackets
    return applied(
        sign, [listed([_labelled(label, value) for (label, _), value in zip(parameters, values, strict=True)])]
    )


_NO_NOTATION = Notation()
RULES: dict[type, Rule] = {
    queries.Quoted: lambda pen, node: _quantity(pen, node.expr),
    Observed: _observed,
    Slope: _slope,
    Under: lambda pen, node: name_ink(node.name, pen.notation),
    Constant: lambda pen, node: Ink(r"\text{const}", "const"),
    queries.Event: lambda pen, node: _unbound(pen, node).write(node.args[0]),
    queries.Conditions: _conditions,
    queries.Slice: _slice,
    queries.Others: _others,
    queries.Subject: _subject,
    queries.DensityOf: _density,
    queries.DensitySlope: lambda pen, node: _density(pen, node, "'"),
    queries.CdfOf: _cdf,
    queries.CdfOfFamily: _cdf_of_family,
    queries.MeanOf: _average(ink.upright("E")),
    queries.VarianceOf: _average(ink.upright("Var")),
    queries.DeviationOf: _average(ink.upright("SD")),
    queries.CovarianceOf: _average(ink.upright("Cov")),
    queries.ProbabilityOf: _average(Math("P", "P"), "("),
    queries.Summary: _summary,
    Distribution: _distribution,
}
