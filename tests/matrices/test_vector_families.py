"""Each family of vectors and matrices against SciPy: its density, its moments, and its own kernel."""

import numpy as np
import pytest
from scipy import stats

from symbayes import Problem

S = [[2, 0.5, -0.25], [0.5, 1, 0.25], [-0.25, 0.25, 3]]
AT = [[1.5, 0.25, 0], [0.25, 2, -0.5], [0, -0.5, 1]]
M, ALPHA, P = [1, -2, 0.5], [1.5, 2, 4], [0.2, 0.3, 0.5]
CASES = {
    f"Dirichlet({ALPHA})": (stats.dirichlet(ALPHA), [0.1, 0.3, 0.6]),
    f"Multinomial(7, {P})": (stats.multinomial(7, P), [1, 4, 2]),
    f"DirichletMultinomial(7, {ALPHA})": (stats.dirichlet_multinomial(ALPHA, 7), [1, 4, 2]),
    f"MVNormal({M}, cov={S})": (stats.multivariate_normal(M, S), [0.5, 1, -1]),
    f"MVNormal({M}, precision={S})": (stats.multivariate_normal(M, np.linalg.inv(S)), [0.5, 1, -1]),
    f"MVStudentT(5, location={M}, shape={S})": (stats.multivariate_t(M, S, 5), [0.5, 1, -1]),
    f"Wishart(9, scale={S})": (stats.wishart(9, S), AT),
    f"InverseWishart(9, scale={S})": (stats.invwishart(9, S), AT),
}


def value(law, query):
    return Problem(f"x ~ {law}").derive(query).value


@pytest.mark.parametrize("law", CASES)
def test_density(law):
    frozen, at = CASES[law]
    expected = (frozen.pmf if "Multinomial" in law else frozen.pdf)(np.array(at))
    assert value(law, f"p(x = {at})") == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("law", CASES)
def test_mean_and_variance(law):
    frozen = CASES[law][0]
    if law.startswith("MVStudentT"):
        mean, spread = M, np.array(S) * stats.t(5).var()
    elif law.startswith("MVNormal"):
        mean, spread = frozen.mean, frozen.cov
    else:
        mean, spread = frozen.mean(), frozen.var() if "Wishart" in law else frozen.cov()
    np.testing.assert_allclose(value(law, "E[x]"), mean, rtol=1e-10)
    np.testing.assert_allclose(value(law, "Var[x]"), spread, rtol=1e-10)


@pytest.mark.parametrize("law", [law for law in CASES if "Wishart" in law])
def test_mode_of_a_matrix(law):
    np.testing.assert_allclose(value(law, "mode(x)"), CASES[law][0].mode(), rtol=1e-10)


def test_categorical():
    frozen = stats.rv_discrete(values=([1, 2, 3], P))
    found = [value(f"Categorical({P})", query) for query in ("p(x = 2)", "E[x]", "Var[x]", "P(x <= 2)")]
    assert found == pytest.approx([frozen.pmf(2), frozen.mean(), frozen.var(), frozen.cdf(2)])


@pytest.mark.parametrize(
    ("kernel", "law"),
    [
        ("exp(-x' A x/2 + b' x)", "MVNormal(A^-1 b, precision=A)"),
        ("(1 + (x - b)' A (x - b)/3)^(-(3 + k)/2)", "MVStudentT(3, location=b, shape=A^-1)"),
    ],
)
def test_a_typed_kernel_is_recognised(kernel, law):
    problem = Problem(f"assume x is vector(k), b is vector(k), A is matrix(k, k), A > 0\np(x) ∝ {kernel}")
    assert problem.check(f"x ~ {law}").verdict == "proved"
