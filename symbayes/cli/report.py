"""Outcomes as the lines that editors and programs read."""

import json
import math
from collections import Counter
from typing import Any

from symbayes.outcome import Math, Outcome, PastFloats
from symbayes.publish.running.workers import Failure

VERDICTS = ("proved", "confirmed", "refuted", "undecided")


def as_outcome(file: str, item: Outcome | Failure) -> tuple[str, Outcome]:
    """A worker's item, with the file that it is about. Line 0 stands for the whole file."""
    if isinstance(item, Outcome):
        return file, item
    return item.file or file, Outcome(item.line or 0, "", error=item.cause, column=item.column, excerpt=item.excerpt)


def error_text(file: str, outcome: Outcome) -> str:
    place = ":".join(str(part) for part in (file, outcome.line, outcome.column) if part)
    return "\n".join(filter(None, (f"{place}: {outcome.error}", outcome.excerpt)))


def verdict_text(file: str, outcome: Outcome) -> str:
    text = ": ".join(filter(None, (f"{file}:{outcome.line}", outcome.verdict, outcome.summary)))
    if outcome.keyword != "refute" or outcome.verdict == "undecided":
        return text
    return text + (" (but `refute` expects it to fail)" if outcome.status else " (as `refute` expects)")


def line_text(file: str, outcome: Outcome) -> str:
    return (verdict_text if outcome.error is None else error_text)(file, outcome)


def json_text(file: str, outcome: Outcome) -> str:
    fields: dict[str, Any] = {"file": file, "line": outcome.line or 1}
    if outcome.error is not None:
        return json.dumps(fields | {"error": outcome.error} | ({"column": outcome.column} if outcome.column else {}))
    fields["keyword"] = outcome.keyword
    if outcome.value is not None:
        fields["value"] = None
    if outcome.is_distribution or outcome.family:
        fields["family"] = outcome.family
    if outcome.verdict:
        fields |= {"verdict": outcome.verdict, "summary": outcome.summary}
    if outcome.marks is not None:
        fields["marks"] = outcome.marks
    fields["latex"], fields["text"] = outcome.full_answer or ("", "")
    fields["provided"] = [condition._asdict() for condition in outcome.provided]
    if outcome.parts and not outcome.is_distribution:
        fields["updates"] = list(map(_update, outcome.parts))
    fields["steps"] = [step._asdict() for step in outcome.steps]
    fields["unchecked"] = outcome.unchecked
    fields["answer_unchecked"] = outcome.is_answer_unchecked
    texts = {key: _json_value(outcome.value) if key == "value" else json.dumps(fields[key]) for key in fields}
    return "{" + ", ".join(f'"{key}": {text}' for key, text in texts.items()) + "}"


def _update(part: Outcome) -> dict[str, Any]:
    variable = next(piece for piece in part.question if isinstance(piece, Math))
    latex, text = part.full_answer or ("", "")
    return {"variable": variable._asdict(), "family": part.family, "latex": latex, "text": text}


def _json_value(value: Any) -> str:
    """JSON's numbers have any size, but there is no `Infinity`; its readers take 1e999 for that."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_json_value, value))}]"
    if isinstance(value, PastFloats):
        return value.text
    if isinstance(value, float) and math.isinf(value):
        return "1e999" if value > 0 else "-1e999"
    return json.dumps(value)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' if number != 1 else ''}"


def closing_count(outcomes: list[Outcome]) -> str:
    claims = [outcome for outcome in outcomes if outcome.verdict]
    verdicts = Counter(claim.verdict for claim in claims)
    text = counted(len(claims), "claim")
    if claims:
        text += ": " + ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in VERDICTS if verdicts[verdict])
    if any(claim.keyword == "refute" for claim in claims):
        surprises = sum(claim.status for claim in claims)
        text += f"; {surprises} not as expected" if surprises else "; all as expected"
    if unchecked := sum(claim.is_answer_unchecked for claim in claims):
        text += f"; {unchecked} unchecked"
    errors = sum(outcome.error is not None for outcome in outcomes)
    return f"{text}; {counted(errors, 'error')}" if errors else text
