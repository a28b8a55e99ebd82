"""Posterior means by Maxima, by SymPy's `integrate` and `simplify`, and by SciPy's quadrature."""

import math
import re
import shutil
import signal
from itertools import count

from tests.benchmark.models import MODELS, WARM_UP, point_of
from tests.benchmark.timing import clock, run, uses_processor_time

SYMPY_SECONDS = 3
MAXIMA_SECONDS = 0.3  # for each model: its clock ticks every 10 ms

# Maxima asks about signs and whole numbers. Every sign is positive, and nothing is whole or equal to anything else.
_MAXIMA = """\
:lisp (defun retrieve (asked flag) (if (search "positive" (format nil "~a" asked)) '$pos '$no))
display2d: false$ linel: 10000$
assume(a > 1, b > 1, c > 0, m > 0, y > 0, n > y, S > 0, Q > 0)$
mean_of(kernel, lo, hi) := block([gamma_expand: true],
  ratsimp(makegamma(integrate(t*kernel, t, lo, hi)/integrate(kernel, t, lo, hi))))$
answer: mean_of({kernel}, {limits})$
start: {clock}()$
runs: 0$
while {clock}() - start < {seconds} do (mean_of({kernel}, {limits}), runs: runs + 1)$
print("solved", ({clock}() - start)/runs, float(subst([{point}], answer)))$
"""


def by_quadrature(model):
    from scipy.integrate import quad

    names = {**point_of(model), "exp": math.exp, "inf": math.inf}
    kernel = eval(f"lambda t: {model.kernel.replace('^', '**')}", names)
    limits = [eval(limit, names) for limit in model.limits]
    return quad(lambda t: t * kernel(t), *limits, epsabs=0)[0] / quad(kernel, *limits, epsabs=0)[0]


def by_maxima(folder):
    """Seconds and value for each model that it solves; None if it is not installed."""
    if not shutil.which("maxima"):
        return None
    timer, solved = "elapsed_run_time" if uses_processor_time() else "elapsed_real_time", {}
    for model in MODELS:
        point = ", ".join(f"{name} = {value}" for name, value in point_of(model).items())
        limits = ", ".join(model.limits).replace("-inf", "minf")
        text = _MAXIMA.format(kernel=model.kernel, limits=limits, point=point, clock=timer, seconds=MAXIMA_SECONDS)
        (script := folder / "mean.mac").write_text(text)
        output = run("maxima", "--very-quiet", f"--batch={script}", statuses=range(256)).output
        if found := re.search(r"^solved (\S+) ([-+.\dEe]+) *$", output, re.M):
            solved[model.name] = float(found[1]), float(found[2])
    return solved


class OutOfTime(BaseException):
    """Not an `Exception`, which SymPy would catch."""


def by_sympy():
    """Seconds and value for each model. One that it gives up on, or does not finish, has no value."""

    def interrupt(*_):
        raise OutOfTime

    signal.signal(signal.SIGPROF, interrupt)
    numbers = count()
    return {model.name: _sympy_mean(model, next(numbers)) for model in (WARM_UP[1], *MODELS)}


def _sympy_mean(model, number):
    import sympy

    point = point_of(model)
    names = {name: sympy.Symbol(f"{name}{number}", positive=True) for name in point}
    t = sympy.Symbol(f"t{number}", real=True, positive=None if model.limits[0] == "-inf" else True)
    letters, start = {**names, "t": t, "inf": sympy.oo}, clock()
    signal.setitimer(signal.ITIMER_PROF, SYMPY_SECONDS)
    try:
        kernel, *limits = (sympy.sympify(text, letters) for text in (model.kernel, *model.limits))
        above, below = (sympy.integrate(body, (t, *limits), conds="none") for body in (t * kernel, kernel))
        mean = sympy.simplify(above / below)
    except OutOfTime:
        return SYMPY_SECONDS, None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    seconds = clock() - start
    value = sympy.nan if mean.has(sympy.Integral) else mean.subs({names[k]: v for k, v in point.items()}).evalf()
    return seconds, float(value) if value.is_Float else None
