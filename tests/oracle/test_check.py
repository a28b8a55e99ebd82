import pytest
from sympy import Lambda, Rational, S

from symbayes.algebra.calculus import IntegralOf
from symbayes.algebra.lowering import formula
from symbayes.algebra.nodes import Inert, element, symbol
from symbayes.algebra.queries import Conditions, Ends, MeanOf, density_of, observed, subject, summary
from symbayes.algebra.samples import SampleMax
from symbayes.errors import CheckFailed
from symbayes.families import families_named
from symbayes.families.family import Member
from symbayes.model.laws import MemberLaw
from symbayes.model.working import Step
from symbayes.oracle import check
from symbayes.oracle.check import check_steps
from symbayes.oracle.evaluate.formulas import compiled
from symbayes.oracle.integrate.passes import QUICK, TooMuchWork, World

theta, y, t = map(symbol, ["theta", "y", "t"])
Y, X = Conditions(observed(y)), Conditions(observed(element("x")))
BINOMIAL = "theta ~ Beta(a, b); y ~ Binomial(n, theta)"
SENSORS = "theta ~ Beta(1, 1); y ~ Binomial(100, theta); given y = 2"
MEAN = MeanOf(theta, Y, theta)


def law(family, *arguments):
    return MemberLaw(theta, Member(families_named(family)[0], list(map(formula, arguments)))).written()


def kernel(text):
    return Step(density_of(theta, Y), "∝", formula(text), varying=(theta,))


def claim(name, value, **options):
    return Step(summary(name, subject(theta, Y), **options), "=", value)


def ends(lower, upper):
    return Ends(formula(lower), formula(upper))


LEVEL, QUADRATIC = Rational(95, 100), Lambda((t, theta), (t - theta) ** 2)
# Each has a script, a true step and a false one.
PAIRS = {
    "kernel": (BINOMIAL, kernel("theta^(a+y-1) (1-theta)^(b+n-y-1)"), kernel("theta^(a+y) (1-theta)^(b+n-y-1)")),
    "kernel of a billion trials": (
        f"{BINOMIAL}; given a = 1, b = 1, n = 10^9, y = 2",
        kernel("theta^y (1-theta)^(n-y)"),
        kernel("theta^(y+1) (1-theta)^(n-y)"),
    ),
    "law": (
        BINOMIAL,
        Step(subject(theta, Y), "~", law("Beta", "a + y", "b + n - y")),
        Step(subject(theta, Y), "~", law("Beta", "a + y", "b + n")),
    ),
    "mean": (BINOMIAL, Step(MEAN, "=", formula("(a+y)/(a+b+n)")), Step(MEAN, "=", formula("(a+y)/(a+b+n+1)"))),
    "a small slip": (SENSORS, Step(MEAN, "≈", Rational(1, 34)), Step(MEAN, "≈", formula("0.029412"))),
    "inequality": (SENSORS, Step(MEAN, ">", formula("0.02")), Step(MEAN, "<=", formula("0.02"))),
    "terms that cancel": (
        "theta ~ Normal(0, var=v); y ~ Normal(theta, var=1); given y = 0",
        Step(MEAN, "=", S.Zero),
        Step(MEAN, "=", formula("0.0001")),
    ),
    "a tiny difference": (
        SENSORS,
        Step(formula("1 - Phi(9)"), "=", formula("Phi(-9)")),
        Step(formula("1 - Phi(9)"), "=", formula("2 Phi(-9)")),
    ),
    "a condition": (
        BINOMIAL,
        Step(formula("abs(a - 7)"), "=", formula("a - 7"), where=(formula("a > 7"),)),
        Step(formula("abs(a - 7)"), "=", formula("a - 7")),
    ),
    "hpd": (
        SENSORS,
        claim("hpd", ends("0.00312850011235", "0.0621067447016"), level=LEVEL),
        claim("hpd", ends("0.00616785954356", "0.0697050897949"), level=LEVEL),
    ),
    "a tie": (
        "theta ~ 0.5 Normal(-4, var=0.25) + 0.5 Normal(4, var=0.25); y ~ Normal(0, var=1)",
        claim("mode", S(-4)),
        claim("mode", S.Zero),
    ),
    "a tiny quantile": (
        "theta ~ Exponential(rate=10^9); y ~ Normal(0, var=1)",
        claim("median", formula("log(2)/10^9")),
        claim("median", formula("1/10^9")),
    ),
    "a far, narrow hump": (
        "theta ~ flat; x[i] ~ Cauchy(theta, 0.01) for i in 1..2; given x = [-50, 80]",
        Step(MeanOf(theta, X, theta), "=", S(15)),
        Step(MeanOf(theta, X, theta), "=", S(-50)),
    ),
    "summaries": (
        "p(theta, v) ∝ 1/v for v > 0; x[i] ~ Normal(theta, var=v) for i in 1..n; given n = 9, mean(x) = 3, var(x) = 2",
        Step(summary("mle", subject(symbol("v"), X)), "=", Rational(16, 9)),
        Step(summary("mle", subject(symbol("v"), X)), "=", S(2)),
    ),
    "a long column": (
        f"theta ~ Exponential(rate=1); x[i] ~ Poisson(theta) for i in 1..n; given x = {[0, 3, 4, 1] * 1000}",
        Step(MeanOf(theta, X, theta), "=", Rational(8001, 4001)),
        Step(MeanOf(theta, X, theta), "=", S(2)),
    ),
    "a penalised run of counts": (
        "theta ~ Poisson(5); y ~ Normal(0, var=1)",
        claim("interval", ends("2", "8"), penalty=Lambda(t, t / 20)),
        claim("interval", ends("3", "8"), penalty=Lambda(t, t / 20)),
    ),
    "any": (
        "theta | y ~ any",
        claim("estimate", MEAN, loss=QUADRATIC),
        claim("estimate", summary("median", subject(theta, Y)), loss=QUADRATIC),
    ),
}


@pytest.mark.parametrize(("script", "true", "false"), PAIRS.values(), ids=PAIRS)
def test_a_true_step_passes_and_a_false_one_fails(declared, script, true, false):
    assert check_steps([true], *declared(script)) == 0
    with pytest.raises(CheckFailed):
        check_steps([true, false], *declared(script))


def test_a_failure_names_both_sides_the_point_and_the_values(declared):
    wrong = formula("(1 + y)/100")
    with pytest.raises(CheckFailed, match=r"at y = 2: the left is 0\.02941176\d* and the right 0\.03$") as caught:
        check_steps([Step(MEAN, "=", wrong)], *declared(SENSORS))
    assert caught.value.formulas[:2] == (MEAN, wrong)


def test_provided_conditions_narrow_the_points(declared):
    step = Step(formula("abs(a - 7)"), "=", formula("a - 7"))
    assert check_steps([step], *declared(BINOMIAL), provided=[formula("a > 7")]) == 0


def test_what_cannot_be_evaluated_is_counted(declared):
    class Unknown(Inert):
        pass

    steps = [Step(Unknown(y), "=", y), Step(IntegralOf(1 / t, t, S.Zero, S.One), "=", y), Step(MEAN, "<", y)]
    assert check_steps(steps, *declared(SENSORS)) == 2


def test_a_closed_form_that_cancels_past_every_precision_is_not_condemned(declared):
    step = Step(formula("(1 - Phi(60))/Phi(-60)"), "=", S.One)
    assert check_steps([step], *declared(SENSORS)) == 0


def test_work_is_limited(declared, monkeypatch):
    for allowance in ("WORK", "SIMULATED_WORK"):
        monkeypatch.setattr(check, allowance, 0)
    monkeypatch.setattr(check, "LEAST_WORK", 400)
    script = "v ~ InverseGamma(3, scale=4); theta ~ Normal(0, var=v); y ~ StudentT(5, location=theta, scale=1)"
    steps = [Step(MeanOf(MEAN**2, Conditions(), y), "<", S(2)), Step(formula("2 y"), "=", formula("y + y"))]
    assert check_steps(steps, *declared(script)) == 1


def test_the_checkers_own_exception_is_not_taken_for_an_unchecked_step(declared, monkeypatch):
    for kind in (KeyError, TypeError, ValueError, AttributeError):

        def broken(*_, kind=kind):
            raise kind

        monkeypatch.setattr(check, "compare", broken)
        with pytest.raises(kind):
            check_steps([Step(MEAN, "<", y)], *declared(SENSORS))


def test_a_slip_of_one_cannot_hide_beside_a_huge_size(declared):
    setting = declared(f"{BINOMIAL}; given a = 2, b = 3, n = 10^9, y = 4 10^8")
    assert check_steps([Step(MEAN, "=", formula("(a + y)/(a + b + n)"))], *setting) == 0
    with pytest.raises(CheckFailed):
        check_steps([Step(MEAN, "=", formula("(a + y)/(a + b + n + 1)"))], *setting)


def test_a_step_may_hold_only_in_the_case_that_huge_values_chose(declared):
    setting = declared(f"{BINOMIAL}; given n = 10^9")
    assert check_steps([Step(formula("abs(n - 1000)"), "=", formula("n - 1000"))], *setting) == 0


@pytest.mark.long
def test_a_slip_in_a_costly_step_is_still_caught(declared):
    script = "theta ~ Normal(0, var=4); x[i] ~ Normal(theta, var=9) for i in 1..n; given n = 10"
    risk = summary("bayes_risk", subject(theta, X), loss=Lambda((t, theta), abs(t - theta)))
    with pytest.raises(CheckFailed):
        check_steps([Step(risk, "=", formula("sqrt(1/(1/4 + 10/9))"))], *declared(script))


def test_a_nest_that_is_too_dear_is_given_up_before_the_allowance_is_spent(declared):
    model, data = declared("x[i] ~ Uniform(0, 1) for i in 1..n; given n = 4")
    world, x = World(model, data, QUICK), element("x")
    with pytest.raises(TooMuchWork):
        compiled(MeanOf(SampleMax(x, S(4)) - x.at(1), Conditions(), x, x.at(1)), float)(world.env(data.values))
    assert world.allowance > 0.99 * QUICK.budget
