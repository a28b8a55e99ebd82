"""Models whose posterior mean is asked for, each beside its prior times likelihood for the peers.

The peers are spared the constants, and get a sample as its sufficient statistics `S` and `Q`.
"""

import math
import re
from typing import NamedTuple


class Model(NamedTuple):
    name: str
    text: str
    kernel: str
    limits: tuple[str, str] = ("0", "inf")
    statistic: object = sum  # `S`, from the sample


def _log_sum(sample):
    return sum(map(math.log, sample))


def _square_sum(sample):
    return sum(value**2 for value in sample)


UNIT, LINE = ("0", "1"), ("-inf", "inf")
BETA, GAMMA = "t ~ Beta(a, b)\n", "t ~ Gamma(shape=a, rate=b)\n"
INVERSE_GAMMA, SAMPLE = "t ~ InverseGamma(a, scale=b)\n", " for i in 1..n"
OF_BETA, OF_GAMMA, OF_INVERSE = "t^(a-1) * (1-t)^(b-1) * ", "t^(a-1) * exp(-b*t) * ", "t^(-a-1) * exp(-b/t) * "

WARM_UP = [
    Model("lognormal", "t ~ Normal(m, sd=c)\ny ~ LogNormal(t, sdlog=1)", "exp(-(t-m)^2/(2*c^2) - (y-t)^2/2)", LINE),
    Model("weibull", "t ~ ChiSquared(a)\ny ~ Weibull(shape=2, scale=t^(-1/2))", "t^(a/2) * exp(-t/2 - t*y^2)"),
    Model("typed", "p(t) ∝ t^c for 0 < t < 1\nassume c > 0\ny[i] ~ Bernoulli(1 - t)" + SAMPLE, "t^c * (1-t)^S", UNIT),
]

MODELS = [
    Model("beta-binomial", BETA + "y ~ Binomial(n, t)", OF_BETA + "t^y * (1-t)^(n-y)", UNIT),
    Model("beta-geometric", BETA + 'y ~ Geometric(t, counts="failures")', OF_BETA + "t * (1-t)^y", UNIT),
    Model("beta-pascal", BETA + 'y ~ NegativeBinomial(c, t, counts="failures")', OF_BETA + "t^c * (1-t)^y", UNIT),
    Model("uniform-binomial", "t ~ Uniform(0, 1)\ny ~ Binomial(n, t)", "t^y * (1-t)^(n-y)", UNIT),
    Model("gamma-poisson", GAMMA + "y ~ Poisson(t)", OF_GAMMA + "t^y * exp(-t)"),
    Model("gamma-exposure", GAMMA + "y[i] ~ Poisson(c t)" + SAMPLE, OF_GAMMA + "t^S * exp(-n*c*t)"),
    Model("gamma-exponential", GAMMA + "y[i] ~ Exponential(rate=t)" + SAMPLE, OF_GAMMA + "t^n * exp(-S*t)"),
    Model("gamma-gamma", GAMMA + "y ~ Gamma(shape=c, rate=t)", OF_GAMMA + "t^c * exp(-y*t)"),
    Model("gamma-precision", GAMMA + "y ~ Normal(m, precision=t)", OF_GAMMA + "t^(1/2) * exp(-t*(y-m)^2/2)"),
    Model(
        "gamma-pareto",
        GAMMA + "y[i] ~ Pareto(shape=t, minimum=1)" + SAMPLE,
        OF_GAMMA + "t^n * exp(-S*t)",
        statistic=_log_sum,
    ),
    Model("exponential-poisson", "t ~ Exponential(mean=b)\ny ~ Poisson(t)", "exp(-t/b) * t^y * exp(-t)"),
    Model(
        "gamma-scale",
        "t ~ Gamma(shape=a, scale=b)\ny ~ Exponential(rate=c t)",
        "t^(a-1) * exp(-t/b) * t * exp(-c*t*y)",
    ),
    Model("normal-normal", "t ~ Normal(m, var=b)\ny ~ Normal(t, var=c)", "exp(-(t-m)^2/(2*b) - (y-t)^2/(2*c))", LINE),
    Model(
        "normal-sample",
        "t ~ Normal(m, sd=b)\ny[i] ~ Normal(t, sd=c)" + SAMPLE,
        "exp(-(t-m)^2/(2*b^2) - (Q - 2*t*S + n*t^2)/(2*c^2))",
        LINE,
    ),
    Model(
        "normal-slope",
        "t ~ Normal(0, precision=b)\ny ~ Normal(a t, precision=c)",
        "exp(-b*t^2/2 - c*(y-a*t)^2/2)",
        LINE,
    ),
    Model("flat-normal", "t ~ flat\ny[i] ~ Normal(t, var=c)" + SAMPLE, "exp(-(Q - 2*t*S + n*t^2)/(2*c))", LINE),
    Model("normal-variance", INVERSE_GAMMA + "y ~ Normal(m, var=t)", OF_INVERSE + "t^(-1/2) * exp(-(y-m)^2/(2*t))"),
    Model("exponential-mean", INVERSE_GAMMA + "y[i] ~ Exponential(mean=t)" + SAMPLE, OF_INVERSE + "t^(-n) * exp(-S/t)"),
    Model("laplace-scale", INVERSE_GAMMA + "y ~ Laplace(0, t)", OF_INVERSE + "t^(-1) * exp(-y/t)"),
    Model(
        "rayleigh",
        INVERSE_GAMMA + "y[i] ~ Rayleigh(sqrt(t))" + SAMPLE,
        OF_INVERSE + "t^(-n) * exp(-S/(2*t))",
        statistic=_square_sum,
    ),
    Model(
        "pareto-uniform",
        "t ~ Pareto(shape=a, minimum=m)\ny ~ Uniform(0, t)\nassume y > m",
        "t^(-a-1) * t^(-1)",
        ("y", "inf"),
    ),
    Model("improper-poisson", "p(t) ∝ 1/sqrt(t) for t > 0\ny ~ Poisson(c t)", "t^(-1/2) * t^y * exp(-c*t)"),
    Model(
        "typed-lifetime",
        "p(t) = b^2 t exp(-b t) for t > 0\np(y | t) = t^2 y exp(-t y) for y > 0\nassume b > 0",
        "t * exp(-b*t) * t^2 * exp(-t*y)",
    ),
    Model("lomax-exponential", "t ~ BetaPrime(a, b)\ny ~ Binomial(n, t/(1 + t))", "t^(a-1+y) * (1+t)^(-a-b-n)"),
]

POINT = {"a": 3.3, "b": 2.6, "c": 1.7, "m": 0.4, "n": 3, "y": 2}
SAMPLE_VALUES = (2, 5, 3)


def point_of(model):
    """Where the answers are compared."""
    return POINT | {"S": model.statistic(SAMPLE_VALUES), "Q": _square_sum(SAMPLE_VALUES)}


def lettered(text, number):
    """With letters that no other model has, so that no cache keyed by expression serves two models."""
    return re.sub(r"\b([abcmnty])\b", rf"\g<1>{number}", text)
