"""What a result is called, to tell it from others under the same question."""

from __future__ import annotations

from sympy import Expr

from symbayes.algebra.calculus import LimitOf
from symbayes.algebra.moments import factors_in
from symbayes.algebra.nodes import symbol
from symbayes.algebra.queries import Conditions, DensityOf, Subject, Summary
from symbayes.algebra.written import Answered, Fraction, plain
from symbayes.derive.context import Context
from symbayes.derive.formulas.calculus import inner_limit
from symbayes.derive.laws.joint import informs
from symbayes.derive.moments.bias import estimand, is_over_samples, scored_rule
from symbayes.derive.working.comparisons import MOMENTS
from symbayes.model.working import Sentence
from symbayes.notation.tree import Call, Name, Node, Number, named_arguments

_OF_A_LAW = ("mode", "median", "quantile", "entropy")
# By the query's name. Any other summary goes by that name itself.
_SPELLED_OUT = {
    "mle": "maximum likelihood estimate",
    "hpd": "highest-density region",
    "equal_tail": "equal-tail interval",
    "estimate": "Bayes estimate",
    "decide": "decision",
    "KL": "divergence",
    "fisher": "Fisher information",
    "risk": "risk",
    "limit": "limit",
    "expected_loss": "expected loss",
    "bayes_risk": "Bayes risk",
    "P": "probability",
    "Cov": "covariance",
    "Corr": "correlation",
    "laplace": "normal approximation",
    "gibbs": "Gibbs sampler",
    "acceptance": "acceptance probability",
    "mean_field": "mean-field updates",
    "elbo": "lower bound",
    "em": "EM step",
    "gauss": "Gaussian quadrature",
    "monte_carlo": "Monte Carlo",
}


def stage(quantity: Expr, conditions: Conditions, context: Context) -> str:
    """`conditional`, `marginal`, `posterior`, `posterior predictive`, `prior predictive`, or nothing."""
    if factors_in(conditions):
        return "approximate"
    unknowns = context.unknown_in(plain(quantity), conditions)
    model = context.model
    named = [*conditions.observed, *(name for event in conditions.events for name in model.random_in(event))]
    if not all(model.owner(name) in model.variables for name in named):
        return ""  # a statistic among the conditions is a variable only of the query's own model
    alike = {other for name in unknowns if name in model.variables for other in (name, *model.variables[name].partners)}
    if named and not conditions.parts and alike.issuperset(named):
        return "conditional"
    if (
        not named
        and len(alike) > len(unknowns)
        and all(model.variables[name].parents <= alike for name in alike if name in model.variables)
    ):
        return "marginal"
    if any(informs(name, conditions, context) for name in unknowns):
        return "posterior"
    if any(v.symbol not in (*map(model.owner, unknowns), *conditions.observed) for v in model.ancestry(unknowns)):
        above = (v.symbol for v in context.model.ancestry(unknowns) if v.symbol not in conditions.observed)
        is_updated = any(informs(name, conditions, context) for name in above)
        return "posterior predictive" if is_updated else "prior predictive"
    return ""


def topics(written: Node, query: Expr, context: Context) -> list[Sentence]:
    """From the plainest to the most exact: "Posterior mean.", then "Value of E[θ | y]."."""
    node = query.args[1] if isinstance(query, Answered) else query
    exact = Sentence("Distribution of {}." if isinstance(node, Subject) else "Value of {}.", (query,))
    if by_role := _by_role(written, query, context):
        return [*by_role, exact]
    name = written.name if isinstance(written, Call) else ""
    words = _SPELLED_OUT.get(name) or _in_words(node, context).strip()
    if not words:
        return [exact]
    words = f"{words[0].upper()}{words[1:]}"
    about = node.subject if isinstance(node, Summary) else None
    if isinstance(about, Subject):
        of = "for" if "level" in node.options or "loss" in node.options else "of"
        closer = [Sentence(f"{words} {of} {{}}.", (part,)) for part in (about.quantity, about)]
        if (level := node.options.get("level", node.options.get("p"))) is not None:
            closer.append(Sentence(f"{words} {of} {{}}, at {{}}.", (about, level)))
        if isinstance(written, Call) and isinstance(loss := _options(written).get("loss"), Name):
            closer.append(Sentence(f"{words} under the loss {{}}.", (symbol(loss.name),)))
        return [Sentence(f"{words}."), *closer]
    of_variable = [Sentence(f"{words} of {{}}.", (node.body,))] if type(node) in MOMENTS else []
    return [Sentence(f"{words}."), *of_variable, exact]


def _by_role(written: Node, query: Expr, context: Context) -> list[Sentence]:
    """For a formula that is known by what it is used for."""
    node = query.args[1] if isinstance(query, Answered) else query
    if isinstance(written, Call) and written.name == "em" and (steps := _options(written).get("steps")):
        count = steps.text if isinstance(steps, Number) else steps.name if isinstance(steps, Name) else ""
        if count in ("inf", "infinity") or count.isdecimal() and int(count) > 1:
            return [Sentence(f"After {int(count)} steps of EM." if count.isdecimal() else "Limit of EM.")]
    if isinstance(node, LimitOf) and inner_limit(node) is None:
        return [Sentence("Limit."), Sentence("Limit as {} tends to {}.", node.args[1:])]
    if isinstance(node, Fraction) and node.args[0] == 1 and _name_of(node.args[1]) == "fisher":
        return [Sentence("Cramér-Rao bound.")]
    if type(node) not in MOMENTS or not isinstance(written, Call) or plain(node.body).is_symbol:
        return []
    moment, g, conditions = MOMENTS[type(node)], node.body, node.conditions
    if moment == "mean" and isinstance(inner := written.arguments[0], Call) and inner.name == "risk":
        return [Sentence("Integrated risk.")]
    if moment == "mean" and (scored := scored_rule(g, context)):
        if stage(g, conditions, context) == "posterior":
            words = f"Posterior expected {'loss' if scored.is_named else 'squared error'}"
        else:
            words = "Expected loss" if scored.is_named else "Mean squared error"
        return [Sentence(f"{words} of {{}}.", (scored.rule,))]
    if not is_over_samples(g, conditions, context):
        return []
    if (target := estimand(g)) is not None:
        return [Sentence(f"{moment.capitalize()} of the estimator of {{}}.", (target,))]
    return [Sentence(f"{moment.capitalize()} of {{}}.", (g,))]


def _options(call: Call) -> dict[str, Node]:
    return named_arguments((*call.arguments, *call.conditions))


def _name_of(node: Expr) -> str:
    return node.args[1].name if isinstance(node, Answered) and isinstance(node.args[1], Summary) else ""


def _in_words(node: Expr, context: Context) -> str:
    if isinstance(node, Subject) and node.quantity.is_Symbol:
        kind = _staged(node.quantity, node.conditions, context)
        return kind and f"{kind} distribution"
    if type(node) in MOMENTS and node.body.is_Symbol:
        return f"{_staged(node.body, node.conditions, context)} {MOMENTS[type(node)]}"
    if isinstance(node, DensityOf) and not node.conditions.args and _are_data(node, context):
        return "marginal likelihood"
    if isinstance(node, DensityOf) and len(node.points) == 1 and (point := node.points[0]).value == point.variable:
        kind = _staged(point.variable, node.conditions, context)
        is_discrete = kind and context.model.law_of(point.variable).is_discrete
        return kind and f"{kind} {'mass function' if is_discrete else 'density'}"
    if isinstance(node, DensityOf) and node.points[1:] and all(at.value == at.variable for at in node.points):
        variables = [context.model.variables.get(at.variable) for at in node.points]
        return "joint density" if all(v and not v.law.is_discrete for v in variables) else ""
    if not isinstance(node, Summary):
        return ""
    if node.name in _OF_A_LAW and node.subject.quantity.is_Symbol:
        return f"{_staged(node.subject.quantity, node.subject.conditions, context)} {node.name}"
    return _SPELLED_OUT.get(node.name, node.name.replace("_", " "))


def _are_data(density: DensityOf, context: Context) -> bool:
    """Whether it is of a whole sample, with its parameters integrated out."""
    variables = [context.model.variables.get(point.variable) for point in density.points]
    return all(v and v.plates and v.parents and not v.is_chain for v in variables)


def _staged(name: Expr, conditions: Conditions, context: Context) -> str:
    """A variable has a prior if others depend on it. One that the model does not declare has no stage."""
    variables = context.model.variables
    if name not in variables or any(context.model.owner(part) not in variables for part in conditions.observed):
        return ""
    if not conditions.args and any(name in variable.parents for variable in variables.values()):
        return "prior"
    return stage(name, conditions, context)
