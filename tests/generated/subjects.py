"""Random things to ask about, and random things to know: values, events, censored and rounded data."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.generated.brute import NOTHING, Evidence, Unsure, World
from tests.generated.models import Quantity
from tests.generated.terms import apply, combine, compare, constant, indicator, join, meetings

FUNCTIONS = {
    "unit": ["square", "reciprocal", "log", "odds", "sqrt"],
    "positive": ["square", "reciprocal", "log", "sqrt"],
    "real": ["square", "abs", "abs", "exp"],
    "count": ["square"],
    "binary": ["exp"],
}


@dataclass(frozen=True)
class Draft:
    text: str
    answer: Callable  # of a world
    setup: tuple = ()
    keyword: str = "derive"
    slack: float = 0
    accepts: Callable | None = None  # tests a value, where another may be as right as the one found


class Subjects:
    """Each method raises `Unsure` if the model has nothing that suits."""

    def __init__(self, model):
        self.model, self.chance, self.world = model, model.chance, World(model, fine=True)
        self.given = {name for evidence in model.data for name in evidence.values}

    def one(self, choices):
        if not choices:
            raise Unsure
        return self.model.random.choice(choices)

    def quantity(self, suits=lambda quantity: True):
        """One that has no given value."""
        return self.one([each for each in self.model.quantities if not each.term.names & self.given and suits(each)])

    def value_of(self, term):
        """A value at which a variable has mass or density."""
        value = self.model.datum(self.quantity(lambda each: each.term is term))
        self.world.weigh(Evidence(values={term.text: value}))
        return value

    def unknowns(self, evidence):
        return [name for name in self.model.laws if name not in evidence.values]

    def require_proper(self, evidence):
        """For questions whose answer under an improper distribution is a matter of convention."""
        if self.model.improper:
            self.world.cloud(evidence)

    def expression(self, varied):
        quantity = self.quantity()
        term, roll = quantity.term, self.model.random.random()
        if not self.chance(varied):
            return quantity
        if roll < 0.4:
            name = self.one(FUNCTIONS[quantity.kind])
            return Quantity(apply(name, term), "real" if name == "log" else "positive", quantity.discrete)
        if roll < 0.6:
            limit = self.model.datum(quantity)
            limited = combine(term, self.one(["min", "max"]), constant(limit))
            return Quantity(limited, quantity.kind, quantity.discrete, (limit,))
        other = self.quantity(lambda each: each.term.text != term.text)
        operator = self.one(["+", "-", "*", "max"] + ["/"] * (not other.discrete and 0 not in other.atoms))
        return Quantity(combine(term, operator, other.term), "real", quantity.discrete and other.discrete)

    def subject(self, varied=0.45):
        term = self.expression(varied).term
        if self.chance(0.05):
            term = combine(term, "*", indicator(self.comparison()))
        return term, self.evidence(term)

    def comparison(self):
        quantity = self.expression(0.25)
        exact = quantity.discrete or quantity.atoms
        relation = self.one(["<", "<=", ">", ">="] + ["=", "=", "!="] * bool(exact))
        if self.chance(0.12):
            other = self.quantity(lambda each: each.term.text != quantity.term.text)
            return compare(quantity.term, relation, other.term)
        whole = (quantity.discrete and not quantity.atoms) or self.chance(0.3)
        value = self.one([0, 1, 1, 2]) if whole and quantity.kind != "unit" else self.model.datum(quantity)
        return compare(quantity.term, relation, constant(value))

    def event(self):
        if self.chance(0.12):
            return join(self.comparison(), self.one(["and", "or"]), self.comparison())
        return self.comparison()

    def evidence(self, subject, about_it=True):
        """Most of the given data, and perhaps something more."""
        evidence = sum((each for each in self.model.data if self.chance(0.85)), NOTHING)
        if self.chance(0.2 if evidence.texts else 0.65):
            more = self._observation(subject)
            if about_it or not any(subject.names & event.names for event in more.events):
                evidence += more
        if not self.model.improper <= set(self.model.ancestors(subject.names)):
            self.require_proper(evidence)
        for event in evidence.events:
            # An event that can hardly happen is the quadrature's rounding as often as not.
            cloud = self.world.weigh(Evidence(values=evidence.values, cuts=evidence.cuts), event)
            weights = cloud.weights * ~cloud.point["#remote"]
            if weights @ cloud(event) < 1e-6 * weights.sum():
                raise Unsure
        return evidence

    def _observation(self, subject):
        others = [each for each in self.model.quantities if not each.term.names & (subject.names | self.given)]
        if not others or self.chance(0.3):
            event = self.comparison()
            fixes_subject = " = " in event.text and event.names & subject.names and len(event.names) == 1
            return happened(event) if not fixes_subject and (others or self.chance(0.4)) else NOTHING
        quantity, roll = self.one(others), self.model.random.random()
        term, value = quantity.term, self.model.datum(quantity)
        seen = compare(term, "=", constant(value))
        if quantity.discrete:
            return happened(seen)
        if term.text not in self.model.laws:
            return happened(compare(term, self.one("<>"), constant(value)))
        if roll < 0.15:
            return happened(compare(apply(self.one(["floor", "ceil"]), term), "=", constant(self.one([1, 1, 2]))))
        if roll < 0.3:
            return happened(compare(combine(term, self.one(["min", "max"]), constant(value)), "=", constant(value)))
        if roll < 0.36:
            return Evidence((f"min({term.text}, 4) = {value:g}",), {term.text: value})
        if roll < 0.5 and not quantity.atoms:
            return self._total(term, value)
        return Evidence((seen.text,), {term.text: value})

    def _total(self, last, value):
        order = list(self.model.laws)
        earlier = order[: order.index(last.text)]
        first = self.quantity(lambda each: each.term.text in earlier).term
        total = combine(first, "+", last)
        solved = {last.text: combine(constant(value), "-", first)}
        return Evidence((f"{total.text} = {value:g}",), solved, cuts=meetings(total, constant(value)))

    def unknown(self, continuous=False):
        """A declared variable, and evidence."""
        term = self.quantity(lambda each: each.plain and not (continuous and (each.discrete or each.atoms))).term
        return term, self.evidence(term)

    def parameter(self, continuous=False):
        """A variable with a proper prior of its own, and data that depend on it."""
        term, evidence = self.unknown(continuous)
        data = set(evidence.values).union(*(event.names for event in evidence.events))
        if self.model.improper or term.text in data or term.text not in self.model.ancestors(data):
            raise Unsure
        if self.model.ancestors([term.text]) != [term.text] or any(hasattr(v, "at") for v in evidence.values.values()):
            raise Unsure
        return term, evidence

    def experiment(self):
        """A variable, and a later one that depends on it."""
        observable = self.quantity(lambda each: each.plain and (each.discrete or not each.atoms))
        above = self.model.ancestors([observable.term.text])[:-1]
        if self.model.improper or self.given & set(above):
            raise Unsure
        return self.quantity(lambda each: each.plain and each.term.text in above).term, observable


def happened(event):
    return Evidence((event.text,), events=(event,))
