"""Every kind of query, on a small sample and a large one, through each interface."""

import json
import os
import subprocess
import time

from tests.benchmark.commands import script
from tests.benchmark.timing import SYMBAYES, Disagreement, against_import, in_new_process

MODEL = """\
theta ~ Gamma(shape=a, rate=1.5)
x[i] ~ Poisson(2 theta) for i in 1..n
z ~ Poisson(theta)
let K(t, theta) = t - theta if t > theta else 4 (theta - t)
let L(t, theta) = (t - theta)^2/theta
let w(d) = 0.1 d
"""
ODD_PRIOR = "theta ~ LogNormal(0, sdlog=0.8)\n"
TWO_UNKNOWNS = (
    "p(mu, s2) ∝ 1/s2 for s2 > 0\nv[i] ~ Normal(mu, var=s2) for i in 1..n\ngiven mean(v) = 3.1, sd(v) = 0.7\n"
)
ARRAYS = "q ~ Dirichlet([2, 1, 3])\nc ~ Multinomial(n, q)\ngiven c = [n/4, n/4, n/2]\n"
SIZES = {"small": "given a = 2.5, n = 8, sum(x) = 19\n", "large": "given a = 2.5, n = 10^6, sum(x) = 2400017\n"}

# Each query, with any further lines that it needs.
QUERIES = {
    "theta | x": "",
    "z | x": "",
    "1/theta | x": "",
    "sequential(theta | x, z)": "given z = 2\n",
    "p(z = 1 | x)": "",
    "E[log(theta) | x]": "",
    "SD[z | x]": "",
    "Cov[theta, z | x]": "",
    "P(theta > 1.2 | x)": "",
    "mode(theta | x)": "",
    "mle(theta | x)": "",
    "quantile(theta | x, p=0.99)": "",
    "estimate(theta | x, loss=K)": "",
    "expected_loss(theta | x, loss=L)": "",
    "bayes_risk(theta | x, loss=L)": "",
    "risk(mean(x)/2 | theta, loss=L)": "given theta = 1.2\n",
    "equal_tail(theta | x, level=0.9)": "",
    "hpd(theta | x, level=0.8)": "",
    "upper_bound(z | x, level=0.95)": "",
    "interval(theta | x, penalty=w)": "",
    "test(theta <= 1.2 | x, false_accept=1, false_reject=4)": "",
    "decide(theta | x, act=3 theta, wait=4)": "",
    "value_of_information(theta | z, act=3 theta, wait=4)": "",
    "bayes_factor(theta = 1.2 | x)": "",
    "quadratic_information(theta | x)": "",
    "entropy(theta | x)": "",
    "KL(theta | x)": "",
    "mutual_information(theta | z)": "",
    "fisher(theta | x)": "given theta = 1.2\n",
    "observed_information(theta | x)": "",
    'parameter(theta | x, name="rate")': "",
    "solve(E[theta | x] = 1.3, unknown=a)": "forget a\n",
    "least(SD[theta | z] > 1, unknown=a)": "forget a\ngiven z = 1\n",
    "laplace(theta | x)": "",
    "gauss(E[theta^2], nodes=12)": "",
    "monte_carlo(E[theta | x], draws=10000, seed=1)": "",
    "median(theta | x)": ODD_PRIOR,
    "equal_tail(mu | v, level=0.95)": TWO_UNKNOWNS,
    "E[q | c]": ARRAYS,
}
WARM_UP = "k ~ Beta(2, 2)\nj ~ Binomial(9, k)\ngiven j = 4\n", "median(k | j)"
INTERFACES = ("Python, `.value`", "Python, `.steps`", "`%%bayes`", "`derive`", "`build`")


def _problems(size):
    return [WARM_UP, *((MODEL + SIZES[size] + lines, query) for query, lines in QUERIES.items())]


def _timed(work, size):
    seconds, results = [], []
    for problem in _problems(size):
        start = time.perf_counter()
        results.append(work(*problem))
        seconds.append(time.perf_counter() - start)
    return seconds[1:], results[1:]


def through_python(size, with_working):
    from symbayes import Problem

    def derive(text, query):
        result = Problem(text).derive(query)
        return (result.value, len(result.steps) if with_working else 0)[0]

    return _timed(derive, size)


def through_magic(size):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_line_magic("load_ext", "symbayes")
    return _timed(lambda text, query: shell.run_cell_magic("bayes", "", f"{text}derive {query}"), size)


def _through_command(folder, size, *words):
    """One run on all the files, on one core so that they take turns. A file's time is the wait for its line."""
    files = [script(folder, f"{size}{k:02}.bayes", "{}derive {}".format(*p)) for k, p in enumerate(_problems(size))]
    one_core = hasattr(os, "sched_setaffinity") and (lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    with subprocess.Popen([SYMBAYES, *words, *files], stdout=subprocess.PIPE, preexec_fn=one_core or None) as process:
        arrivals, lines = zip(*((time.perf_counter(), line) for line in process.stdout), strict=True)
    if process.returncode or len(lines) != len(files):
        raise Disagreement(f"{words[0]} failed: {[line[:300] for line in lines if b'error' in line]}")
    return [later - earlier for earlier, later in zip(arrivals, arrivals[1:], strict=False)], lines[1:]


def _seconds(folder, size):
    """For each interface, the seconds for each query."""
    bare, values = in_new_process(through_python, size, False)
    derived, lines = _through_command(folder, size, "derive", "--json")
    if values != [json.loads(line).get("value") for line in lines]:
        raise Disagreement(f"Python and the command give different values on the {size} sample")
    built = _through_command(folder, size, "build", "-o", folder / size, "--to", "tex,html")[0]
    return bare, in_new_process(through_python, size, True)[0], in_new_process(through_magic, size)[0], derived, built


def queries(folder):
    small, large = (_seconds(folder, size) for size in SIZES)
    yield ["query: ms at n = 8 / at n = 10^6", *INTERFACES]
    for k, query in enumerate(QUERIES):
        times = (f"{1000 * few[k]:.0f} / {1000 * many[k]:.0f}" for few, many in zip(small, large, strict=True))
        yield [f"`{query}`".replace("|", "\\|"), *times]
    for name, few, many in zip(INTERFACES, small, large, strict=True):
        seconds, query = max(zip(few + many, [*QUERIES] * 2, strict=True))
        row = against_import(f"the slowest kind of query through {name}", seconds)
        yield row._replace(figures=f"{row.figures} for `{query.partition('(')[0]}`".replace("|", "\\|"))
