"""Hands a piece of working to the checker, and sums up what it could not test."""

from __future__ import annotations

from typing import NamedTuple

from symbayes.derive.context import Context
from symbayes.model.model import Model
from symbayes.model.working import Working
from symbayes.oracle.check import unchecked_steps
from symbayes.outcome import Outcome


class Unchecked(NamedTuple):
    steps: int = 0
    answer: bool = False

    def plus(self, other: Unchecked) -> Unchecked:
        return Unchecked(self.steps + other.steps, self.answer or other.answer)

    def added_to(self, outcome: Outcome) -> Outcome:
        whole = self.plus(Unchecked(outcome.unchecked, outcome.is_answer_unchecked))
        return outcome._replace(unchecked=whole.steps, is_answer_unchecked=whole.answer)


def check_working(work: Working, model: Model, context: Context) -> Unchecked:
    """Raises `CheckFailed` if a step is false. The answer is what the working vouches for, or else what it boxes."""
    steps = list(work.steps())
    unchecked = {step[:3] for step in unchecked_steps(steps, model, context.data, context.conditions_of_working)}
    laws = [step for step in steps if step.boxed and step.relation in ("~", "∝")]
    answers = [*work.unprinted, *laws] or [step for step in steps if step.boxed] or steps
    return Unchecked(len(unchecked), any(step[:3] in unchecked for step in answers))
