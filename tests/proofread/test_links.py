"""Small chapters, each of one kind. The verdicts are by hand: every wrong line is a right one with a slip put in."""

import pytest

from symbayes.proofread.chapter import Chapter
from symbayes.sources.chapters import passages

MARKS = {"proved": "+", "confirmed": "+", "refuted": "x", "undecided": "?"}
POISSON = r"$y_1, \dots, y_n \overset{iid}{\sim} \mathrm{Poisson}(w)$ and $w \sim \mathrm{Ga}(r, s)$. "
BINOMIAL = r"$\theta \sim \text{Beta}(a, b)$, $Y \mid \theta \sim \text{Bin}(n, \theta)$. "


def verdicts(text, seconds=30):
    chapter = Chapter(passages(text, "chapter.tex"), seconds)
    found = (chapter.judge(place) for entry in chapter.entries for place in chapter.places(entry))
    return [verdict for verdict in found if verdict]


def marks(text):
    return "".join(MARKS[found.verdict] for found in verdicts(text))


# A chapter, its marks, a slip to put in, and the marks then.
SLIPS = {
    "algebra": (r"\[ (u + v)^2 - 4uv = u^2 - 2uv + v^2 = (u - v)^2 \]", "++", ("- 2uv", "+ 2uv"), "xx"),
    "an unreadable side loses no other link": (
        r"\[ \oint g = (u + 1)(u - 1) = u^2 - 1 \]",
        "?+",
        ("u^2 - 1", "u^2 + 1"),
        "?x",
    ),
    "rows, remarks and arrows": (
        r"\begin{align} z &= r (s + t)^2 && \text{by the above} \\ & \text{and so, in turn} \\ &= \dots \\"
        r"&= r s^2 + 2 r s t \\ &\quad + r t^2 \\ \implies h &= 3 \end{align}",
        "+",
        ("2 r s t", "r s t"),
        "x",
    ),
    "a named density": (
        r"\[ \mathrm{Gam}(u; c, h) = \frac{h^c}{\Gamma(c)} u^{c - 1} e^{-h u} \]",
        "+",
        ("c - 1", "c"),
        "x",
    ),
    "the same by its scale": (
        r"\[ \mathrm{Gam}(u; c, h) = \frac{1}{h^c \Gamma(c)} u^{c - 1} e^{-u/h} \]",
        "+",
        ("{-u/h}", "{u/h}"),
        "x",
    ),
    "a sum over a sample": (
        r"\[ \sum_{i=1}^n (x_i - \mu)^2 = \sum_i (x_i - \bar x)^2 + n (\bar x - \mu)^2 \]",
        "+",
        (r"\bar x - \mu", r"\bar x + \mu"),
        "x",
    ),
    "a product's reach": (
        r"\[ \prod_{i=1}^n w^{k_i} e^{-w} \cdot s e^{-s w} = s w^{n \bar k} e^{-(n + s) w} \]",
        "+",
        ("n + s", "n - s"),
        "x",
    ),
    "a definition after its use": (
        r"\[ \frac{r + k}{s + 1} = h \frac{r}{s} + (1 - h) k \] where $h = s/(s + 1)$.",
        "+",
        ("1 - h", "1 + h"),
        "x",
    ),
    "a function and its derivative": (
        r"\[ G(t) = (1 - t/s)^{-r} \] so \[ G'(t) = \frac{r}{s} (1 - t/s)^{-r - 1} \]",
        "+",
        ("-r - 1", "-r + 1"),
        "x",
    ),
    "an integral with no limits": (
        r"\[ \int u^{r - 1} e^{-s u} \, du = \frac{\Gamma(r)}{s^r} \]",
        "+",
        ("u^{r - 1}", "u^{r}"),
        "x",
    ),
    "averages with no model": (
        r"\[ E[(X - c)^2] = E[X^2] - 2 c E[X] + c^2 \]",
        "+",
        ("2 c E", "c E"),
        "x",
    ),
    "Bayes' theorem with no model": (
        r"\[ p(a \mid y) = \frac{p(y \mid a) p(a)}{p(y)} \propto p(y \mid a) p(a) \]",
        "++",
        (r"\propto p(y \mid a) p(a)", r"\propto p(y \mid a) / p(a)"),
        "+x",
    ),
    "a kernel from the model": (
        POISSON + r"\[ p(w \mid y) \propto w^{r + \sum y_i - 1} e^{-(s + n) w} \]",
        "+",
        ("y_i - 1", "y_i"),
        "x",
    ),
    "a posterior": (
        POISSON + r"\[ w \mid y \sim \mathrm{Ga}(r + n \bar y, s + n) \]",
        "+",
        ("s + n", "1/(s + n)"),
        "x",
    ),
    "a moment, with no small repair": (
        BINOMIAL + r"\[ E[\theta \mid Y = y] = \frac{a + y}{a + b + n} \]",
        "+",
        (r"\frac{a + y}{a + b + n}", r"\frac{a y}{b + n}"),
        "x",
    ),
    "a model from a density": (
        r"\[ p(h) = \mathrm{Gam}(h; c, s) \] \[ \mathrm{Var}(h) = c/s^2 \]",
        "+",
        ("c/s^2", "c^2/s^2"),
        "x",
    ),
    "a model in the prose": (
        r"Let $X_1, \ldots, X_n$ be independent $\text{Exp}(h)$. Then $\mathrm{Var}(\bar X) = \frac{1}{n h^2}$.",
        "+",
        ("n h^2", "n^2 h^2"),
        "x",
    ),
    "independence in the prose": (
        r"For independent $X$ and $Y$, \[ \mathrm{Var}(a X - Y) = a^2 \mathrm{Var}(X) + \mathrm{Var}(Y) \]",
        "+",
        ("(X) +", "(X) -"),
        "x",
    ),
    "a result whose steps cannot be followed": (
        BINOMIAL + r"\[ E[\theta^2] = h(2) = \frac{a (a + 1)}{(a + b)(a + b + 1)} \]",
        "??",
        ("a + 1)}{", "a - 1)}{"),
        "?x",
    ),
    "matrices": (
        r"\[ (y - X b)^\top W (y - X b) = y^\top W y - 2 b^\top X^\top W y + b^\top X^\top W X b \]",
        "+",
        ("- 2 b", "- b"),
        "x",
    ),
    "a rounded number": (r"\[ \frac{17 - 1}{17 + 36 - 2} = 0.314 \]", "+", ("17 - 1", "17 + 1"), "x"),
    "a constant in logarithms": (
        r"\[ \log p(m \mid y) = -\frac{h}{2} (y - m)^2 + \text{const} = h y m - \frac{h}{2} m^2 + \text{const} \]",
        "?+",
        ("h y m -", "h y m +"),
        "?x",
    ),
}


@pytest.mark.parametrize("kind", SLIPS)
def test_a_slip_is_found_and_the_right_formula_holds(kind):
    text, right, (old, new), wrong = SLIPS[kind]
    assert old in text
    assert (marks(text), marks(text.replace(old, new, 1))) == (right, wrong)


@pytest.mark.parametrize(
    "text",
    [
        r"\[ \frac{a - 1}{t} - \frac{b - 1}{1 - t} = 0 \] \[ (a - 1)(1 - t) = (b - 1) t \]",
        r"\[ c = u + v \] Now let \[ c = u - v \]",
        r"\[ m = \frac{r + k + 1}{s + 2 k} \] \section{Next} \[ m = \frac{r + k - 1}{s + 2 k} \]",
        r"\[ \frac{1}{1.1 + 9/0.017} = \frac{1}{530} \approx 0.002 \]",
        r"\[ \sqrt{(u - v)^2} + u = 2 u - v \]",
        r"\[ (1 + x/n)^n \approx e^x \]",
        r"By symmetry $p(x \mid z) = p(y \mid z)$, and $E[X] = E[Y]$. If $a + b = a - b$ then $b = 0$.",
        r"\[ p(z \mid w, y) p(w \mid y) = p(z \mid w) p(w \mid y) \]",
        r"\[ L = \sum_{j=1}^k y_j \log(1/k) = n \log(1/k) \]",
        BINOMIAL + r"With a uniform prior, \[ E[\theta \mid y] = \frac{1 + y}{2 + n}. \] Ask that $E[\theta] = 0.3$.",
        BINOMIAL + r"\section{Counts} \[ p(y \mid \theta) = \theta (1 - \theta)^y \]",
        r"\[ p(t \mid y) \propto 6 t (1 - t) t^y = t^{y + 1} (1 - t) \]",
        r"\[ f = t^y (1 - t)^{1 - y} = y t + (1 - y)(1 - t) \]",
        r"$X \sim \text{Bern}(t)$, so \[ S = (X - t)^2 + 1 = X - 2 t X + t^2 + 1 \]",
        r"As $u + v + w = 1$, \[ S = u (u + v + w) + v w = u + v w \]",
        r"By symmetry \[ \int_{-a}^a (x^2 + x) g(x) dx = \int_{-a}^a (x^2 - x) g(x) dx \]",
        r"\[ R = E[(T - c)^2] = E[(T - E T)^2] + (E T - c)^2 \]",
        r"$t \sim \text{Exp}(1)$, $x \sim N(t, 1)$. \[ t \mid x \sim N(x - 1, 1) \text{ for } t > 0 \]",
        r"$X \sim \text{NegBin}(r, t)$, so $E[X] = r t/(1 - t)$.",
        r"$Y \sim \text{Laplace}(m, h)$, so $\mathrm{Var}(Y) = 2/h^2$.",
        r"$X \sim \text{Bin}(t, n)$, so $\mathrm{Var}(X) = n t (1 - t)$.",
        r"$X \sim U(a, b)$, so \[ E[X] = \int_{-\infty}^\infty x f_X(x) dx \]",
        r"\[ K = \frac{c \cdot u / d \cdot v}{u / v} = \frac{c}{d} \]",
        r"\[ S = \sum_{i \in A} x_i^2 + \sum_{i \in B} x_i^2 = \sum_i x_i^2 \]",
        r"\[ S = \sum_i (x_i - c) = m \bar x - m c \]",
        r"The densities meet when \[ (x - a)^2 + h x = (x + a)^2 + h x \]",
        r"\[ x^2 + y^2 \overset{d}{=} x^2 - y^2 + 2 x y \]",
        r"$\hat\theta = w \bar y + (1 - w) \mu$. So $\text{Bias}(\hat\theta)"
        r" = E(\hat\theta) - \theta = w \theta + (1 - w) \mu - \theta$.",
    ],
)
def test_what_is_no_identity_is_no_error(text):
    assert "x" not in marks(text)


def test_definitions_and_model_lines_are_no_claims():
    assert marks(POISSON + r"Let $r_n = r + n \bar y$, $g(t) := t^2$, $n = 10$ and $p(u) = 2 u$ for $0 < u < 1$.") == ""


def test_what_a_later_step_solves_for_excuses_nothing():
    text = r"\[ R = (u - d)^2 + v = u^2 - 2 u d + d^2 + v + (u v - d) \] The least is then found to be $d = u v$."
    assert "+" not in marks(text)


def test_matrices_that_do_not_commute_are_not_confirmed():
    assert marks(r"\[ b^\top A B b + c^\top b = b^\top B A b + b^\top c \]") == "?"


def test_a_refutation_names_the_reading_a_counterexample_and_the_slip():
    (found,) = verdicts(POISSON + r"\[ E[w \mid y] = \frac{r + n \bar y}{s - n} \]")
    assert "Gamma(shape, rate), the model from line 1" in found.words and "the left side is" in found.words
    assert found.slip == "a wrong sign (on the right, s - n should be s + n)"


@pytest.mark.parametrize(
    ("integrand", "divisor", "meant"),
    [("x^b", "b + 2", "b + 1"), ("x^{b - 1}", "b + 1", "b"), ("x^{b - 3}", "b - 1", "b - 2")],
)
def test_a_slip_by_one_is_worded_with_one_number(integrand, divisor, meant):
    (found,) = verdicts(rf"\[ \int_0^1 {integrand} dx = \frac{{1}}{{{divisor}}} \]")
    assert found.slip.endswith(f"{divisor} should be {meant})")


def test_a_kernel_and_its_constant_go_by_the_name_that_was_typed():
    (found,) = verdicts(
        r"\[ p^*(\theta) \propto \theta^{a-1} (1-\theta)^{b-1} \] so"
        r"\[ p^*(\theta) \theta^y \propto \theta^{a+y} (1-\theta)^{b-1} \]"
    )
    assert "Read with p*(θ) as on line 1" in found.words and "the constant of p*(θ) = " in found.words


def test_a_kernel_is_not_excused_as_a_function_of_another_letter():
    (found,) = verdicts(
        r"\[ q(\theta) \propto \theta^{a-1} (1-\theta)^{b-1} \] so"
        r"\[ q(\theta) \theta^y \propto \theta^{a+y} (1-\theta)^{b-1} \]"
    )
    assert found.verdict == "refuted"  # the sides differ by the factor θ


def test_a_section_that_needs_two_conventions_is_told_so():
    first, second = verdicts("$w \\sim \\mathrm{Ga}(r, s)$\n$E[w] = r/s$\n$\\mathrm{Var}[w] = r s^2$")
    assert not first.warning
    assert "this needs Gamma(shape, scale), and line 2 Gamma(shape, rate)" in second.warning


def test_a_link_that_runs_long_is_left_and_the_next_is_judged(monkeypatch):
    from symbayes.proofread import chapter

    def endless_at_first(setting, judge=chapter.judge_link):
        while setting.at.position == 0:
            pass
        return judge(setting)

    monkeypatch.setattr(chapter, "judge_link", endless_at_first)
    first, second = verdicts(r"\[ u + u = 2 u \] \[ v + v = 2 v \]", seconds=0.5)
    assert "limit" in first.words and (first.verdict, second.verdict) == ("undecided", "proved")
