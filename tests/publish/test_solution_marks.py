"""A solution that is marked in another tool's way is hidden or refused, and honest questions stay."""

import pytest

from symbayes.errors import InputError
from symbayes.publish import PAGE_FORMATS, STYLES
from symbayes.publish.formats.pages import typeset
from symbayes.publish.quizzes import quiz
from symbayes.publish.running.exam import question_faults
from symbayes.publish.running.source import run_source

FIRST_LINE = 5


def paper(marked):
    source = f"## One\n\nFind `x`.\n\n{marked}\n\n## Two\n\nLater question.\n\n```bayes\nderive 1 + 1\n```\n"
    document = run_source("a.md", text=source)
    assert [outcome.error for outcome in document.outcomes if outcome.status] == []
    return document


@pytest.mark.parametrize(
    "marked",
    [
        "### Solution\nSECRET\n\n#### Step 2\nSECRET",
        "## Solution\nSECRET",
        "##### **Model answer:**\nSECRET",
        "### Solution to (a)\nSECRET",
        "### Answer: SECRET\nSECRET",
        "### Lösung {-}\nSECRET",
        "### Working {.solution}\nSECRET",
        "Solution\n--------\nSECRET",
        "<details>\nSECRET\n</details>",
        "<details>\n<summary><b>Click to see the answer</b></summary>\n\nSECRET\n\n</details>",
        "<details open><summary>Solution</summary>\nSECRET\n</details>",
        '<div class="box solution">\n<div>\nSECRET\n</div>\n\nSECRET\n</div>',
        "\\begin{solution}[2in]\nSECRET\n\n$$x$$ SECRET\n\\end{solution}",
        "1. Why?\n   \\begin{solutionorlines}[1in]\n   SECRET\n   \\end{solutionorlines}",
        "<!-- BEGIN SOLUTION -->\nSECRET\n<!-- END SOLUTION -->",
        "```{solution} ex-1\n:class: dropdown\n\nSECRET $x$\n```",
        "````{admonition} Answer\nSECRET\n```bayes\nderive 2\n```\n````",
        "```{r, include=FALSE}\nSECRET\n```",
        "```{r q1-solution}\nSECRET\n```",
        "```{r echo=params$show}\nSECRET\n```",
        "```{python}\n#| include: false\nSECRET\n```",
        "::: answer\nSECRET\n:::",
        '::: {.callout-tip collapse="true" title="Solution"}\nSECRET\n:::',
        "> **Solution.** SECRET\n>\n> SECRET",
        "> [!TIP] Answer\n> SECRET",
        "> [!solution]-\n> SECRET",
    ],
)
def test_a_solution_with_a_clear_end_is_hidden(marked):
    document = paper(marked)
    assert question_faults(document) == []
    for format in PAGE_FORMATS:
        assert "SECRET" in typeset(document, "exam", format).text
        for style in STYLES:
            sheet = typeset(document, style, format, with_solutions=False).text
            assert "SECRET" not in sheet and "Later question" in sheet


@pytest.mark.parametrize(
    ("marked", "offset"),
    [
        ("**Solution.** SECRET", 0),
        ("**Solution** SECRET", 0),
        ("*Answer*: SECRET", 0),
        ("__Solution:__\n\nSECRET", 0),
        ("Solution\n\nSECRET", 0),
        ("Why?\nSolution: SECRET", 1),
        ("Why? Answer: SECRET", 0),
        ("Why (answer: SECRET)?", 0),
        ("Why? [Ans. SECRET]", 0),
        ("- Why?\n- Sol. SECRET", 1),
        ("(a) Solution (3 marks). SECRET", 0),
        ("Solution to Exercise 1.2 — SECRET", 0),
        ("*Proof.* SECRET", 0),
        ("Solution\n====\nSECRET", 0),
        ("# Solutions\n## One\nSECRET", 0),
        ("## Solution\n### (a)\nSECRET", 0),
        ("## Solution 1\nSECRET", 0),
        ("## Answers to the exercises\nSECRET", 0),
        ("## Exercise 1: solution\nSECRET", 0),
        ("### Solution {points=2}\nSECRET", 0),
        ("<details><summary>Solution</summary>SECRET</details>", 0),
        ("<details>\n<summary>Stuck?</summary>\nSECRET\n</details>", 0),
        ('<div class="solution">\nSECRET', 0),
        ('It is <span class="answer">SECRET</span>.', 0),
        ("<b>Solution.</b> SECRET", 0),
        ("It is [SECRET]{.solution}.", 0),
        ("\\begin{solution} SECRET \\end{solution}", 0),
        ("\\solution{SECRET}", 0),
        ("\\textbf{Solution.} SECRET", 0),
        ("\\ifprintanswers SECRET \\fi", 0),
        ("$$\\text{Answer: } SECRET$$", 0),
        ('??? success "Solution"\n    SECRET', 0),
        ("{% if show_solutions %}\nSECRET\n{% endif %}", 0),
        ("It is <!-- BEGIN SOLUTION -->SECRET<!-- END SOLUTION -->.", 0),
        ("### Solutions\n### (a)\nSECRET", 0),
        ("<!-- solution -->\nSECRET", 0),
        ("```r\nx <- 1\n### BEGIN SOLUTION\nSECRET\n```", 1),
        ("| Question | Answer |\n|---|---|\n| Why? | SECRET |", 0),
    ],
)
def test_any_other_mark_stops_a_question_sheet(marked, offset):
    document = paper(marked)
    with pytest.raises(InputError, match=f"a.md:{FIRST_LINE + offset}: .*::: solution"):
        typeset(document, "exam", "md", with_solutions=False)
    assert "SECRET" in typeset(document, "handout", "md").text
    assert question_faults(paper(f":::: question\n{marked}\n::::")) == []


@pytest.mark.parametrize(
    "text",
    [
        "Answer all SHOWN questions.",
        "**Answer** the following: SHOWN",
        "Answer a question: SHOWN",
        "Answer two of these. SHOWN",
        "Solutions are due on Friday. SHOWN",
        "Justify your\nanswer. SHOWN",
        "Give your answer: SHOWN",
        "Explain the\nanswer: SHOWN",
        "SHOWN\n\nAnswer: ________\n\nMore.",
        "SHOWN\n\n**Answer:**",
        "SHOWN\n\n### Answer",
        "### Solution of a linear system\nSHOWN",
        "### Saline solution\nSHOWN",
        "### Answer the questions\nSHOWN",
        "> Answer briefly. SHOWN",
        "```{r, echo=TRUE}\nanswer <- SHOWN\n```",
        "| SHOWN | Answer |\n|---|---|\n| Why? | |",
        "Write `\\begin{solution}` SHOWN.",
        "<!-- The answer is 3. -->\nSHOWN",
        "### Solution\nHidden.\n\n### Next part\nSHOWN",
    ],
)
def test_honest_questions_stay(text):
    assert "SHOWN" in typeset(paper(text), "exam", "md", with_solutions=False).text


def test_a_quiz_has_the_solution_as_feedback_only():
    document = paper("```bayes\nx ~ Poisson(3)\n```\n### Solution\nSECRET\n```bayes\nderive E[x]\n```")
    question, _ = quiz.questions(document)
    (part,) = question.parts
    assert "SECRET" in part.solution and "SECRET" not in part.question and part.answers[0].value == 3
