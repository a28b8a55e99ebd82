"""Random questions about a model, with the brute force's answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from random import Random

import numpy as np

from tests.generated import decisions, summaries
from tests.generated.brute import NOTHING, Missing, Unsure, World
from tests.generated.measures import Tie, agree
from tests.generated.models import Model
from tests.generated.subjects import Subjects

MISSING = "does not exist"
QUERIES = summaries.QUERIES | decisions.QUERIES


@dataclass(frozen=True)
class Question:
    """`expected` is a number, a list, a `Tie`, a truth value, `MISSING`, `action NAME` or `family NAME`."""

    query: str
    lines: tuple  # the last is the question
    expected: object
    slack: float = 0
    accepts: Callable | None = field(default=None, compare=False)


def generate(seed):
    """A model with one to three questions."""
    random = Random(seed)
    with np.errstate(all="ignore"):
        while True:
            model, wanted = Model(random), random.randint(1, 3)
            model.build()
            try:
                World(model, fine=False).weigh(sum(model.data, NOTHING))
            except Unsure:  # the data are impossible, or the model is too large
                continue
            questions = {}
            for query in random.choices(list(QUERIES), list(QUERIES.values()), k=wanted + 3):
                if len(questions) < wanted and (question := ask(model, query)):
                    questions[question.lines] = question
            if questions:
                return model, list(questions.values())


def ask(model, query):
    for _ in range(4):  # drafting is cheap, and fails where the model has nothing that suits the query
        try:
            draft = query(Subjects(model))
            break
        except (Unsure, Missing):
            continue
    else:
        return None
    try:
        coarse, expected = (answer(draft, World(model, fine)) for fine in (False, True))
    except Unsure:
        return None
    if not agree(coarse, expected, 1e-6):
        return None
    name = query.__name__
    question = Question(name, (*draft.setup, f"{draft.keyword} {draft.text}"), expected, draft.slack, draft.accepts)
    claimable = isinstance(expected, float | Tie) and not draft.slack and name not in ("solve", "least")
    return as_claim(question, draft, model) if claimable and model.chance(0.25) else question


def answer(draft, world):
    try:
        found = draft.answer(world)
    except Missing:
        return MISSING
    return float(found) if isinstance(found, np.number) else found


def as_claim(question, draft, model):
    """A claim of the true value, or of one that is slightly off."""
    tied = isinstance(question.expected, Tie)
    value = model.random.choice(question.expected.values) if tied else question.expected
    if isinstance(value, str):
        return question
    gap = 2e-3 * max(abs(value), 0.02)
    off = value + model.random.choice([-gap, gap])
    claims = [(f"= {off:.8f}", False), (f"≈ {value:.8f} +- {gap / 10:.8f}", True)]
    if not tied:
        claims += [(f"≈ {off:.8f} +- {gap / 4:.8f}", False), (f"< {off:.8f}", off > value)]
        claims += [(f">= {off:.8f}", off < value)]
    exact = Fraction(value).limit_denominator(400)
    if abs(exact - value) < 1e-13 and (tied or exact not in (0, 1)):
        claims += [(f"= {exact}", True)] * 4
    claim, holds = model.random.choice(claims)
    return Question(f"check {question.query}", (*draft.setup, f"check {draft.text} {claim}"), bool(holds))
