"""Scripts that are slightly wrong: an acceptance case with one statement mutated."""

import re
from pathlib import Path
from random import Random

from symbayes.problem.session import Session

CASES = Path(__file__).parents[1] / "acceptance"
TOKEN = re.compile(r'"[^"]*"|\$[^$]*\$|\d+\.\d+|\w+|\.\.|[<>!]=|\S')
ODD_VALUES = (
    *("0", "-1", "1", "0.5", "inf", "-inf", "10^30", "10^-30", "1e300", "(10^9)!", "exp(10^100)", "(1/0)", "sqrt(-2)"),
    *('"A"', "(1, 2)", "[1, 2]", "[[1, 2], [3, 4]]", "[]", "(1 < 2)", "(1..3)", "pi", "e", "I", "zz", "x[1]", "x[i]"),
    *("theta", "(theta | y)", "E[theta]", "hpd(theta, level=0.9)", "sum(x)", "Beta(1, 2)", "flat", "(a + b + c)^20"),
)
SIGNS = ("+", "-", "*", "/", "^", "|", ",", "=", "<", ">", "~", "∝", "≈", "!", "'", "if", "and", "or", "in", "for")


def scripts():
    found = []
    for path in (CASES / f"{name}.cases" for name in ("input", "lectures", "posteriors", "decisions", "verify")):
        for case in re.split(r"^=== ", path.read_text(encoding="utf-8"), flags=re.M)[1:]:
            lines = [line.partition(" => ")[0].strip() for line in case.splitlines()[1:]]
            found.append([line for line in lines if line and not line.startswith("#")])
    return found


def mutant(script, random):
    """The lines that are no questions, and one question; one of them is changed."""
    questions = [k for k, line in enumerate(script) if line.startswith(("derive", "check", "refute"))]
    last = random.choice(questions or [len(script) - 1])
    lines = [line for k, line in enumerate(script[: last + 1]) if k == last or k not in questions]
    place = random.choice([len(lines) - 1, random.randrange(len(lines))])
    words = [word for line in script for word in TOKEN.findall(line) if word[0].isalnum()]
    lines[place] = _mutated(lines[place], words, random)
    return lines


def _mutated(line, words, random):
    tokens = list(TOKEN.finditer(line))
    operands = [token for token in tokens[1:] if token[0][0].isalnum()] or tokens
    values = [token for token in operands if line[token.end() : token.end() + 1] not in ("(", "[", "=")] or operands
    signs = [token for token in tokens if token[0] in SIGNS] or tokens
    any_token = random.choice(tokens)
    token, text = random.choice(
        [
            *[(random.choice(values), random.choice(ODD_VALUES))] * 5,
            *[(random.choice(operands), random.choice(words))] * 3,
            (random.choice(signs), f" {random.choice(SIGNS)} "),
            (any_token, random.choice(["", f"{any_token[0]} {any_token[0]}"])),
        ]
    )
    return line[: token.start()] + text + line[token.end() :]


def test_mutated_statements_give_answers_or_located_errors():
    random, refused = Random(1), 0
    sources = [script for script in scripts() if 0 < len(script) < 7 and not any("fit(" in line for line in script)]
    for _ in range(150):
        lines, session = mutant(random.choice(sources), random), Session()
        outcomes = [outcome for line, text in enumerate(lines, 1) for outcome in session.run(text, line)]
        for outcome in (outcome for outcome in (*outcomes, *session.finish()) if outcome.error):
            assert 1 <= outcome.line <= len(lines), lines
            assert "bug in symbayes" not in outcome.error and "{}" not in outcome.error, lines
            refused += 1
    assert refused > 50
