"""Random models: a prior or two, then variables, samples and vectors whose parameters use what came before."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy import inf

from tests.generated import laws
from tests.generated.brute import Evidence
from tests.generated.laws import Law
from tests.generated.terms import Term, cases, combine, compare, constant, formula, indicator, symbol, variable

NUMBERS = {
    "unit": [0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.75, 0.8],
    "positive": [0.5, 1, 1, 2, 2, 3, 4],
    "shape": [0.5, 1, 1.5, 2, 2, 3, 3, 4, 5],
    "real": [-1, 0, 0, 0, 0.5, 1, 2],
    "trials": [2, 3, 4, 5, 6, 10],
}
# Continuous data never fall on the edge of a support, where a density is a matter of convention.
DATA = {
    "unit": [0.15, 0.35, 0.45, 0.7, 0.9],
    "positive": [0.3, 0.7, 1.2, 1.6, 2.3, 3.1],
    "real": [-1.3, -0.4, 0.3, 0.8, 1.4, 2.2],
    "count": [0, 1, 1, 2, 2, 3, 4],
    "binary": [0, 1],
}
# How often a family is drawn, the family, the kind of its values, and the kind of each parameter. A parameter whose
# kind ends in `?` may depend on earlier variables.
FAMILIES = [
    (5, laws.NORMAL, "real", "real? positive"),
    (1, laws.NORMAL, "real", "real? positive?"),
    (1, laws.NORMAL_SD, "real", "real? positive"),
    (1, laws.NORMAL_PRECISION, "real", "real positive?"),
    (0.7, laws.LAPLACE, "real", "real? positive"),
    (0.4, laws.CAUCHY, "real", "real? positive"),
    (0.3, laws.STUDENT, "real", "trials real positive"),
    (3, laws.GAMMA, "positive", "shape positive?"),
    (3, laws.EXPONENTIAL, "positive", "positive?"),
    (0.7, laws.EXPONENTIAL_MEAN, "positive", "positive?"),
    (1, laws.INVERSE_GAMMA, "positive", "shape positive"),
    (0.5, laws.LOG_NORMAL, "positive", "real positive"),
    (0.3, laws.WEIBULL, "positive", "positive positive"),
    (0.8, laws.PARETO, "positive", "shape positive"),
    (2, laws.UNIFORM, "positive", "zero positive?"),
    (5, laws.BETA, "unit", "shape shape"),
    (3, laws.BERNOULLI, "binary", "unit?"),
    (3, laws.BINOMIAL, "count", "trials unit?"),
    (0.5, laws.BINOMIAL, "count", "trials? unit?"),
    (3, laws.POISSON, "count", "positive?"),
    (0.8, laws.GEOMETRIC, "count", "unit?"),
    (0.4, laws.NEGATIVE_BINOMIAL, "count", "trials unit?"),
    (0.6, laws.DISCRETE_UNIFORM, "count", "trials"),
]
SUITS = {"unit": {"unit"}, "positive": {"unit", "positive"}, "trials": {"count"}, "real": set(DATA)}
# The law of a sum of n members, from n and a member's parameters.
SUMS = {
    laws.NORMAL: lambda n, m, v: Law(laws.NORMAL, (combine(n, "*", m), combine(n, "*", v))),
    laws.EXPONENTIAL: lambda n, b: Law(laws.GAMMA, (n, b)),
    laws.GAMMA: lambda n, a, b: Law(laws.GAMMA, (combine(n, "*", a), b)),
    laws.POISSON: lambda n, m: Law(laws.POISSON, (combine(n, "*", m),)),
    laws.BERNOULLI: lambda n, p: Law(laws.BINOMIAL, (n, p)),
}


@dataclass(frozen=True)
class Quantity:
    """Something that a question may be about: a variable, a member, an entry or a statistic."""

    term: Term
    kind: str
    discrete: bool
    atoms: tuple = ()  # of a variable that is not only whole numbers
    plain: bool = False  # a declared variable that is one number


class Model:
    """`lines` are for symbayes, and `laws` say the same to the brute force, one number at a time."""

    def __init__(self, random):
        self.random = random
        self.lines, self.givens, self.features = [], [], set()
        self.laws, self.symbols, self.symbol_kinds = {}, {}, {}
        self.improper = set()
        self.quantities, self.parents = [], []
        self.data = []  # evidence that `given` lines hold
        self.symbolic = 0  # the chance that a number is a symbol with a given value

    @property
    def script(self):
        givens = [f"{name} = {value:g}" for name, value in self.symbols.items()] + self.givens
        return self.lines + [f"given {', '.join(givens)}"] * bool(givens)

    def ancestors(self, names):
        names = set(names)
        for name, parts in reversed(self.laws.items()):
            if name in names:
                names.update(*(term.names for law in parts for term in (law.weight, *law.parameters)))
        return [name for name in self.laws if name in names]

    def chance(self, probability):
        return self.random.random() < probability

    def datum(self, quantity):
        if quantity.atoms and (quantity.discrete or self.chance(0.4)):
            return self.random.choice(quantity.atoms)
        return self.random.choice(DATA[quantity.kind])

    def build(self):
        self.symbolic = self.random.choice([0, 0, 0.4, 0.9])
        if self.chance(0.1):
            self.random.choice([self._normal_vector, self._shares])()
            if self.chance(0.15):
                self._variable("z", child=True)
            return
        if self.chance(0.03):
            self._jeffreys()
            self._variable("z", child=True)
            return
        if self.chance(0.92):
            self._prior("theta")
        if self.chance(0.25):
            self._variable("phi", child=self.chance(0.4))
        steps = [
            lambda: self._variable("y", child=True),
            lambda: self._variable("z", child=True),
            self.random.choice([self._observed_sample] * 3 + [self._members] * 2 + [self._random_sum]),
        ]
        for step in sorted(self.random.sample(steps, self.random.choice([1, 1, 2])), key=steps.index):
            step()

    def _number(self, kind, value=None):
        if kind == "zero":
            return constant(0)
        value = self.random.choice(NUMBERS[kind]) if value is None else value
        unused = [name for name in ("a", "b", "c", "g", "h", "m", "r", "s") if name not in self.symbols]
        if not unused or not self.chance(self.symbolic):
            return constant(value)
        self.features.add("symbols")
        self.symbols[unused[0]], self.symbol_kinds[unused[0]] = value, kind
        return symbol(unused[0])

    def _suitable(self, kind):
        return [parent for parent in self.parents if parent.kind in SUITS[kind]]

    def _link(self, kind):
        """A parameter of this kind that depends on an earlier variable."""
        suitable = self._suitable(kind)
        if suitable and (kind == "trials" or self.chance(0.94)):
            term = self.random.choice(suitable).term
            if kind == "trials" or self.chance(0.8):
                return term
            if kind == "unit":
                return self.random.choice([combine(constant(1), "-", term), combine(term, "/", constant(2))])
            other = self.random.choice(suitable).term
            if other is not term and self.chance(0.7):
                return combine(term, "+", other)
            return combine(self._number("positive"), self.random.choice("*+"), term)
        if kind == "trials":
            return self._number(kind)
        self.features.add("indicator")
        parent = self.random.choice(self.parents)
        relation = self.random.choice(["=", ">="]) if parent.discrete else self.random.choice("<>")
        event = compare(parent.term, relation, constant(self.datum(parent)))
        then, otherwise = self.random.sample(sorted(set(NUMBERS[kind])), 2)
        return cases(self._number(kind, then), event, self._number(kind, otherwise))

    def _family(self, child, among=None):
        def weight(row):
            often, family, _, slots = row
            linked = [slot[:-1] for slot in slots.split() if slot.endswith("?")]
            if among and family not in among:
                return 0
            if not (child and self.parents):
                return often / 2 if family.values else often
            return often * max(map(self._fit, linked), default=0)

        return self.random.choices(FAMILIES, list(map(weight, FAMILIES)))[0][1:]

    def _fit(self, kind):
        """How natural it is for a parameter of this kind to depend on an earlier variable."""
        if any(parent.kind == kind for parent in self.parents):
            return 1
        return 0.15 if self._suitable(kind) else 0.03

    def _law(self, family, slots, child):
        open_slots = [slot for slot in slots.split() if slot.endswith("?") and child and self.parents]
        linked = [slot for slot in open_slots if self._suitable(slot[:-1])] or open_slots[-1:]
        parameters = [self._link(s[:-1]) if s in linked else self._number(s.rstrip("?")) for s in slots.split()]
        return Law(family, tuple(parameters))

    def _distribution(self, name, child):
        """The text after `~`, the parts, and the quantity."""
        family, kind, slots = self._family(child)
        law = self._law(family, slots, child)
        if family is laws.BERNOULLI and child and self.parents and self.chance(0.2):
            self.features.add("indicator")
            parent = self.random.choice(self.parents)
            law = Law(family, (indicator(compare(parent.term, ">", constant(self.datum(parent)))),))
        text, parts, atoms, roll = law.text, [law], (), self.random.uniform(0, 1.6 if child else 1)
        if roll < 0.24:
            weight = self._number("unit")
            rest = combine(constant(1), "-", weight)
            rest = rest if weight.text in self.symbols else constant(round(rest.at({}), 6))
            if roll < 0.12:
                self.features.add("mixture")
                other = replace(self._law(family, slots, child and self.chance(0.5)), weight=rest)
            else:
                self.features.add("atom")
                atom = {"unit": 0.5, "positive": 1}.get(kind, 0)
                other, atoms = laws.point_mass(atom, rest), () if law.discrete else (atom,)
            text, parts = f"{weight.text} {text} + {rest.tight} {other.text}", [replace(law, weight=weight), other]
        elif roll < 0.36 and kind != "binary" and family not in (laws.UNIFORM, laws.PARETO):
            self.features.add("truncation")
            low, high = self.random.choice(
                {
                    "unit": [(0.5, inf), (-inf, 0.5), (0.2, 0.8)],
                    "positive": [(1, inf), (-inf, 2), (0.5, 3)],
                    "real": [(0, inf), (0, inf), (-inf, 1), (-1, 2), (0, 1)],
                    "count": [(1, inf), (-inf, 3), (1, 4)],
                }[kind]
            )
            text, parts = f"{text} for {bounds(name, low, high, law.discrete)}", [replace(law, within=(low, high))]
            if kind == "real" and low == 0:
                kind = "unit" if high == 1 else "positive"
        return text, parts, Quantity(variable(name, self._edges(parts, atoms)), kind, law.discrete, atoms)

    def _edges(self, parts, atoms=()):
        edges = set(atoms)
        for law in parts:
            arguments = [np.nan if term.names else term.at(self.symbols) for term in law.parameters]
            edges.update(law.family.support(*arguments), law.within or (), law.bends)
        return sorted(float(edge) for edge in edges if np.isfinite(edge))

    def _declare(self, line, parts, quantity):
        self.lines.append(line)
        self._add(replace(quantity, plain=True), parts, parent=True)

    def _add(self, quantity, parts, parent=False):
        self.laws[quantity.term.text] = parts
        self.quantities.append(quantity)
        if parent:
            self.parents.append(quantity)

    def _variable(self, name, child):
        text, parts, quantity = self._distribution(name, child)
        self._declare(f"{name} ~ {text}", parts, quantity)
        if child and self.chance(0.45):
            self._observe(quantity)

    def _observe(self, quantity):
        name, value = quantity.term.text, self.datum(quantity)
        self.givens.append(f"{name} = {value:g}")
        self.data.append(Evidence((name,), {name: value}))

    def _prior(self, name):
        roll = self.random.random()
        if roll < 0.72:
            return self._variable(name, child=False)
        if roll < 0.84:
            self.features.add("table")
            kind = self.random.choice(["unit", "positive", "real"])
            values = sorted(self.random.sample(sorted(set(NUMBERS[kind])), self.random.choice([2, 3])))
            weights = [self.random.randint(1, 4) for _ in values]
            entries = ", ".join(f"{value:g}: {weight}" for value, weight in zip(values, weights, strict=True))
            law = Law(laws.table(values), tuple(map(constant, weights)))
            quantity = Quantity(variable(name, values), kind, True, tuple(values))
            return self._declare(f"{name} ~ table({entries})", [law], quantity)
        line, kind, law = self._typed(name) if roll < 0.93 else self._improper(name)
        return self._declare(line, [law], Quantity(variable(name, self._edges([law])), kind, False))

    def _typed(self, name):
        self.features.add("typed density")
        k, peak = self.random.choice([1, 2, 3]), self.random.choice(NUMBERS["unit"])
        line, low, high, density, *bends = self.random.choice(
            [
                (f"p(@) = {k + 1} @^{k} for 0 < @ < 1", 0, 1, lambda x: x**k),
                (f"p(@) ∝ 1 + {k} @ for 0 < @ < 1", 0, 1, lambda x: 1 + k * x),
                (f"p(@) ∝ (1 + @) exp(-{k} @) for @ > 0", 0, inf, lambda x: (1 + x) * np.exp(-k * x)),
                (f"p(@) ∝ 1/(1 + @)^{k + 1} for @ > 0", 0, inf, lambda x: (1 + x) ** -(k + 1.0)),
                (f"p(@) ∝ 1/@ for 1 < @ < {k + 2}", 1, k + 2, lambda x: 1 / x),
                (f"p(@) ∝ {k} - abs(@) for -{k} < @ < {k}", -k, k, lambda x: k - abs(x), 0),
                (f"@ ~ curve(0: 0, {peak}: 2, 1: 1)", 0, 1, lambda x: np.interp(x, [0, peak, 1], [0, 2, 1]), peak),
                (f"@ ~ maxent(E[@] = {k}) for @ > 0", 0, inf, lambda x: np.exp(-x / k)),
                (f"@ ~ fit(Gamma, E[@] = {2 * k}, Var[@] = {2 * k * k})", 0, inf, lambda x: x * np.exp(-x / k)),
            ]
        )
        law = Law(laws.kernel(lambda x: np.log(density(x)), low, high), within=(low, high), bends=tuple(bends))
        return line.replace("@", name), "real" if low < 0 else "unit" if high == 1 else "positive", law

    def _improper(self, name):
        self.features.add("improper prior")
        self.improper.add(name)
        line, kind, low, high, log_density = self.random.choice(
            [
                ("@ ~ flat", "real", -inf, inf, lambda x: 0 * x),
                ("@ ~ flat for @ > 0", "positive", 0, inf, lambda x: 0 * x),
                ("p(@) ∝ 1/@ for @ > 0", "positive", 0, inf, lambda x: -np.log(x)),
                ("p(@) ∝ 1/(@ (1 - @)) for 0 < @ < 1", "unit", 0, 1, lambda x: -np.log(x * (1 - x))),
            ]
        )
        return line.replace("@", name), kind, Law(laws.kernel(log_density, low, high))

    def _jeffreys(self):
        self.features.add("Jeffreys prior")
        theta = variable("theta", [0, 1])
        law, kind, seen, log_density = self.random.choice(
            [
                (Law(laws.BINOMIAL, (constant(6), theta)), "unit", "count", lambda x: -np.log(x * (1 - x)) / 2),
                (Law(laws.POISSON, (theta,)), "positive", "count", lambda x: -np.log(x) / 2),
                (Law(laws.EXPONENTIAL, (theta,)), "positive", "positive", lambda x: -np.log(x)),
            ]
        )
        if kind == "unit":
            prior = Law(laws.kernel(log_density, 0, 1), within=(0, 1))
        else:
            prior = Law(laws.kernel(log_density, 0, inf))
            self.improper.add("theta")
        self._declare("theta ~ jeffreys(y)", [prior], Quantity(theta, kind, False))
        self._declare(f"y ~ {law.text}", [law], Quantity(variable("y", [0]), seen, law.discrete))
        self._observe(self.quantities[-1])

    def _sample(self, size):
        text, parts, member = self._distribution("x[i]", child=True)
        self.lines.append(f"x[i] ~ {text}{',' if ' for ' in text else ' for'} i in 1..{size}")
        return parts, member

    def _observed_sample(self):
        parts, member = self._sample("n")
        values = [self.datum(member) for _ in range(self.random.randint(2, 5))]
        family = parts[0].family if len(parts) == 1 else None
        if family in (laws.NORMAL, laws.NORMAL_SD, laws.NORMAL_PRECISION) and self.chance(0.6):
            self.features.add("summaries")
            mean, sd, pairs = values[0], self.random.choice([0.25, 0.5, 1.5]), self.random.randint(1, 4)
            values = [mean] + [mean - sd, mean + sd] * pairs
            self.givens.append(f"n = {len(values)}, mean(x) = {mean:g}, sd(x) = {sd:g}")
        elif family in (laws.POISSON, laws.BERNOULLI, laws.EXPONENTIAL, laws.GEOMETRIC) and self.chance(0.5):
            self.features.add("summaries")
            total = f"mean(x) = {np.mean(values):g}" if len(values) != 3 else f"sum(x) = {sum(values):g}"
            self.givens.append(f"n = {len(values)}, {total}")
        else:
            self.features.add("sample")
            self.givens.append(f"x = {listed(values)}")
        observed = {f"x[{i}]": value for i, value in enumerate(values, 1)}
        self.laws |= dict.fromkeys(observed, parts)
        self.data.append(Evidence(("x",), observed))

    def _size(self, n):
        if not self.chance(0.6):
            return n
        self.givens.append(f"n = {n}")
        return "n"

    def _members(self):
        self.features.add("members")
        if self.chance(0.4):
            return self._member_and_sum()
        parts, member = self._sample("#")
        n = self.random.choice([2, 3]) if member.discrete else 2
        self.lines[-1] = self.lines[-1].replace("#", str(self._size(n)))
        members = [variable(f"x[{i}]", member.term.edges) for i in range(1, n + 1)]
        for term in members:
            self._add(replace(member, term=term), parts)
        for name in ("max", "min"):
            term = reduce(lambda a, b, name=name: combine(a, name, b), members).spelled(f"{name}(x)")
            self.quantities.append(replace(member, term=term))
        return self._totals(member, reduce(lambda a, b: combine(a, "+", b), members), n)

    def _summable(self, size):
        family, kind, slots = self._family(child=True, among=SUMS)
        law = self._law(family, slots, child=True)
        self.lines.append(f"x[i] ~ {law.text} for i in 1..{size}")
        return law, Quantity(variable("x[1]", self._edges([law])), kind, law.discrete)

    def _member_and_sum(self):
        n = self.random.choice([3, 4, 5, 8])
        law, member = self._summable(self._size(n))
        self._add(member, [law])
        self.laws["#others"] = [SUMS[law.family](constant(n - 1), *law.parameters)]
        self._totals(member, combine(member.term, "+", variable("#others", member.term.edges)), n)

    def _totals(self, member, total, n):
        kind = {"binary": "count", "unit": "positive"}.get(member.kind, member.kind)
        self.quantities.append(Quantity(total.spelled("sum(x)"), kind, member.discrete))
        mean = combine(total, "/", constant(n)).spelled("mean(x)")
        self.quantities.append(Quantity(mean, "real", member.discrete, (0, 0.5, 1) if member.discrete else ()))

    def _random_sum(self):
        self.features.add("random size")
        family, kind, slots = self._family(False, among=(laws.POISSON, laws.BINOMIAL, laws.DISCRETE_UNIFORM))
        size, count = variable("N"), self._law(family, slots, child=self.chance(0.3))
        self.lines.append(f"N ~ {count.text}")
        self._add(Quantity(size, kind, True, plain=True), [count])
        law, member = self._summable("N")
        some = replace(SUMS[law.family](size, *law.parameters), weight=compare(size, ">", constant(0)))
        kind = {"binary": "count", "positive": "real"}.get(member.kind, member.kind)
        total = Quantity(variable("sum(x)", [0]), kind, law.discrete, () if law.discrete else (0,))
        self._add(total, [some, laws.point_mass(0, compare(size, "=", constant(0)))])
        self.quantities.append(total)  # twice as likely to be asked about

    def _normal_pair(self, name, means, mean_text):
        (first, second), shared = self.random.choices([1, 2, 4], k=2), self.random.choice([-0.5, 0, 0.5, 0.8])
        self.lines.append(f"{name} ~ MVNormal({mean_text}, cov=[[{first}, {shared}], [{shared}, {second}]])")
        entries = [variable(f"{name}[1]"), variable(f"{name}[2]")]
        mean = formula("", lambda x, m1, m2: m2 + shared / first * (x - m1), entries[0], *means)
        parameters = [(means[0], constant(first)), (mean, constant(second - shared**2 / first))]
        for entry, each in zip(entries, parameters, strict=True):
            self._add(Quantity(entry, "real", False), [Law(laws.NORMAL, each)], parent=name == "v")
        return entries

    def _normal_vector(self):
        self.features.add("vector")
        means = [self._number("real"), self._number("real")]
        entries = self._normal_pair("v", means, f"[{means[0].text}, {means[1].text}]")
        if self.chance(0.7):
            self._normal_pair("y", entries, "v")
            values = self.random.choices(DATA["real"], k=2)
            self._observe_vector(values, {"y[1]": values[0], "y[2]": values[1]})

    def _shares(self):
        self.features.add("vector")
        a, b, c = (self._number("trials", self.random.randint(1, 4)) for _ in range(3))
        self.lines.append(f"v ~ Dirichlet([{a.text}, {b.text}, {c.text}])")
        first, second = variable("v[1]", [0, 1]), variable("v[2]", [0, 1])
        left = combine(constant(1), "-", first)
        self._add(Quantity(first, "unit", False), [Law(laws.BETA, (a, combine(b, "+", c)))], parent=True)
        within_rest = Law(replace(laws.SCALED_BETA, bends_at=2), (b, c, left))
        self._add(Quantity(second, "unit", False), [within_rest], parent=True)
        if self.chance(0.35):
            third = formula("", lambda rest, share: np.maximum(rest - share, 0), left, second)
            law = Law(laws.table([1, 2, 3]), (first, second, third))
            self._declare("y ~ Categorical(v)", [law], Quantity(variable("y"), "count", True, (1, 2, 3)))
            return
        counts = self.random.choices(DATA["count"], k=2) + [self.random.randint(1, 3)]
        n = constant(sum(counts))
        self.lines.append(f"y ~ Multinomial({n.text}, v)")
        self._add(Quantity(variable("y[1]"), "count", True), [Law(laws.BINOMIAL, (n, first))])
        rest = (combine(n, "-", variable("y[1]")), formula("", np.divide, second, left))
        self._add(Quantity(variable("y[2]"), "count", True), [Law(laws.BINOMIAL, rest)])
        self._observe_vector(counts, {"y[1]": counts[0], "y[2]": counts[1]})

    def _observe_vector(self, values, entries):
        if self.chance(0.75):
            self.givens.append(f"y = {listed(values)}")
            self.data.append(Evidence(("y",), entries))


def listed(values):
    return f"[{', '.join(f'{value:g}' for value in values)}]"


def bounds(name, low, high, closed):
    sign = "=" if closed else ""
    if high == inf:
        return f"{name} >{sign} {low:g}"
    return (f"{low:g} <{sign} " if low > -inf else "") + f"{name} <{sign} {high:g}"
