"""No answer reaches a question sheet."""

from base64 import b64encode
from itertools import product

import pytest

from symbayes.errors import InputError
from symbayes.publish import PAGE_FORMATS, STYLES
from symbayes.publish.formats.pages import typeset
from symbayes.publish.running.exam import question_faults
from symbayes.publish.running.source import run_source

PICTURE = b"\x89PNG\r\n\x1a\n the marking scheme"
SOURCE = """\
---
title: Paper
preamble: mine.tex
answers: ZZfront
# ZZfrontcomment
---
## Sensors {points=5}
Find the mean. <!-- ZZinline --> Take $n = 4000 % ZZmaths$.

<!-- ZZblock

ZZblock -->

[unused]: https://example.org/ZZreference

```bayes
theta ~ Beta(1, 1)  # ZZscript
y ~ Binomial(n, theta)
```
```bayes hide
given n = 4000, y = 1776
```
1. In a list:
   ```bayes
   derive theta | y
   derive E[theta | y]
   ```
   ::: solution
   ZZnested
   :::

::: question
The prior mean is `bayes E[theta]`.
```bayes
derive SD[theta | y]
```
:::

### Part
::: solution
## ZZheading
ZZprose `bayes E[theta | y]` ![ZZpicture](scheme.png)
:::
"""
# The posterior is Beta(1777, 2225), with mean 1777/4002 and standard deviation 0.007853.
ANSWERS = ["1777", "2225", "0.444", "0.007853", "ZZnested", "ZZheading", "ZZprose"]


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    (folder / "scheme.png").write_bytes(PICTURE)
    (folder / "mine.tex").write_text("\\usepackage{bm} % ZZpreamble")
    document = run_source(folder / "paper.md", text=SOURCE)
    assert document.status == 0
    return document


@pytest.mark.parametrize(("style", "format"), list(product(STYLES, PAGE_FORMATS)))
def test_no_answer_reaches_the_sheet(paper, style, format):
    sheet, solutions = typeset(paper, style, format, with_solutions=False), typeset(paper, style, format).text
    text = "".join(line for line in sheet.text.splitlines() if "@font-face" not in line)
    assert [answer for answer in ANSWERS if answer not in solutions] == []
    assert [word for word in (*ANSWERS, "ZZ", "1776", b64encode(PICTURE).decode()) if word in text] == []
    assert sheet.assets == {}
    assert "Find the mean." in text
    assert "0.5" in text.partition("The prior mean is")[2][:40]


def test_a_template_cannot_reach_a_solution(paper, tmp_path):
    (tmp_path / "exam.md.j2").write_text("{{ exercises }}")
    text = typeset(paper._replace(templates=str(tmp_path)), "exam", "md", with_solutions=False).text
    assert "Find the mean" in text
    assert not any(answer in text for answer in ANSWERS)


def test_an_inline_query_in_a_question_is_an_error():
    document = run_source("a.md", text="## Is it `bayes 1 + 1`?\nText\nand *`bayes 2 + 2`*.\n")
    assert [fault.line for fault in question_faults(document)] == [1, 3]
    with pytest.raises(InputError, match="a.md:1: .*::: question"):
        typeset(document, "exam", "tex", with_solutions=False)
    assert "$4$" in typeset(document, "handout", "tex").text


def test_a_script_asks_its_own_questions():
    document = run_source("a.bayes", text="x ~ Poisson(1234)\nderive E[x^2]")
    sheet = typeset(document, "exam", "md", with_solutions=False).text
    assert "Find" in sheet
    assert "1523990" not in sheet
    assert "1523990" in typeset(document, "exam", "md").text
