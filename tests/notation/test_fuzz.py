"""Generated and mutated inputs give a tree or a placed error. `FUZZ_INPUTS=100000` makes a long run."""

import os
import random
import re
from pathlib import Path

import pytest

from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.notation.latex import commands, read_latex_with_ranges
from symbayes.notation.plain import parse_statement
from symbayes.notation.vocabulary import Vocabulary
from symbayes.sources.latex import tex_statements
from symbayes.sources.script import statements

COUNT = int(os.environ.get("FUZZ_INPUTS", "3000"))
LINES = Path(__file__).with_name("formulas.txt").read_text(encoding="utf-8").splitlines()[1:]
LATEX = [part for line in LINES[::2] for part in (line, *line.split(" + "))]
PLAIN = [f"{keyword} {line}" for line in LINES[1::2] for keyword in ("", "check")]
MARKS = [*"()[]{}|^_,;:.'!+-*/=<>~&%#$\"\\ \n0129abdexypEIθ²₀½√≈∞…\u00a0\0", "if", "else", "for", "in", "..", "<-"]
COMMANDS = [*commands.TERMINALS, *commands.FONTS, *commands.ACCENTS, *commands.SIZES, *commands.DROPS_ARGUMENT]
CONSTRUCTS = r"\frac \sqrt \over \left \right \begin{cases} \end{cases} \underbrace \overset \not \, \_ \abs {}"
COMMANDS += CONSTRUCTS.split()
FILE_PARTS = ["\n% bayes: check\n", "\n% bayes: a ~ b(\n", "$$", r"\[", r"\]", r"\begin{align}", r"\end{align}"]
FILE_PARTS += [r"\newcommand", r"\def", r"\let", r"\begin{split}", r"\text{and}", r"\quad", r"\\", "&", "="]
MODEL = Vocabulary(
    names=[*"nabckty", "theta", "mu", "sigma", "s2"],
    random=("theta", "y", "x"),
    samples={"x": "n", "w": "n"},
    vectors={"v", "alpha"},
    matrices={"X", "Sigma"},
    functions={"K"},
    spellings={"s2": r"\omega^2"},
)


def inputs(seeds, parts):
    draw = random.Random(1)
    for _ in range(COUNT):
        if draw.random() < 0.2:
            yield " ".join(draw.choices(parts, k=draw.randint(1, 8)))
            continue
        tokens = re.findall(r"\\[A-Za-z]+ ?|\\.|.", draw.choice(seeds), re.S)
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(tokens) + 1)
            new = draw.choice([[], [draw.choice(parts) + " "], [draw.choice(seeds)], draw.sample(tokens, bool(tokens))])
            tokens[at : at + draw.choice((0, 1, 1, 3))] = new
        yield "".join(tokens)


def read_formula(text):
    formula, ranges = read_latex_with_ranges(tree.Latex(text, (0, len(text) + 2)), MODEL)
    return formula, *ranges


def read_script(text):
    return [item for statement in statements(text) for item in parse_statement(*statement).items]


@pytest.mark.parametrize(
    ("read", "seeds", "parts"),
    [(read_formula, LATEX, MARKS + COMMANDS), (read_script, PLAIN, MARKS)],
    ids=["latex", "plain"],
)
def test_a_grammar_gives_a_tree_or_a_placed_error(read, seeds, parts):
    faults, trees = {}, 0
    for text in inputs(seeds, parts):
        try:
            spans = [node.span for top in read(text) for node in tree.walk(top)]
            trees += 1
        except InputError as error:
            spans = [error.span]
        except Exception as error:
            faults.setdefault(repr(error), text)
            continue
        if not all(0 <= start <= end <= len(text) + 2 for start, end in spans):
            faults.setdefault("a position outside the text", text)
    assert not faults
    assert trees > COUNT / 20


def test_a_latex_file_gives_statements_or_placed_errors():
    seeds = [f"% bayes: check\n\\begin{{align}}\n{formula}\n\\end{{align}}" for formula in LATEX]
    for text in inputs(seeds, MARKS + FILE_PARTS * 4):
        for item in tex_statements(text, "chapter.tex"):
            assert 1 <= getattr(item, "line", 1) <= text.count("\n") + 1, text
