"""Finds all the mathematics of a LaTeX or Markdown chapter, and of the files that it includes. Nothing is run."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from symbayes.errors import InputError
from symbayes.notation.vocabulary import Macro
from symbayes.sources.files import read_text
from symbayes.sources.latex import DEFINING, STOP, STRUCTURE, Scan, skip_arguments
from symbayes.sources.macros import Cursor

MAX_FILES = 500
PROSE_KEPT = 300  # characters before a formula

_CODE = re.compile(
    r"^[ \t>]*(?P<fence>```+|~~~+)(?P<info>[^\n`]*)\n(?P<body>.*?)(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|<!--(?P<comment>.*?)(?:-->|\Z)|<(?P<tag>script|style|pre|code)\b.*?(?:</(?P=tag)>|\Z)"
    r"|(?P<span>`[^`\n]+`)|\]\([^()\s$\\]*/[^()\s$]*\)|\{\{< *include +(?P<include>[^\s{}>]+) *>\}\}"
    r"|^(?P<heading>#{1,6}[ \t])|(?P<escape>\\.)|%",
    re.S | re.M,
)
_PROSE_CHUNK = re.compile(
    r"\s*\{?\s*(=latex|=tex|theorem|lemma|corollary|proposition|definition|example|exercise|proof)\b"
)
_CHILD = re.compile(r"""child\s*[=:]\s*['"]([^'"\n{}]+)['"]""")
_HANDOUT_STATEMENT = re.compile(r"(?i)(?:```|~~~)\W*bayes\b|`\s*bayes\s+[^\s`]")
_HEADINGS = frozenset(("part", "chapter", "section", "subsection", "subsubsection", "question", "problem", "exercise"))
_FRESH_STARTS = re.compile(r"(?i)(example|exercise|problem|question|theorem|lemma|proposition|exam?|exmp|thm)\*?")
_FRESH_IN_PROSE = re.compile(r"(?:\*\*|\\textbf\{|::: *\{?[.#]?)(?:Example|Exercise|Problem|Question|exm-|exr-)")
_INCLUDERS = {"input": ".tex", "include": ".tex", "subfile": ".tex", "usepackage": ".sty"}
_INCLUDED = (".tex", ".sty", ".md", ".markdown", ".qmd", ".rmd")


class Passage(NamedTuple):
    """A formula as it was typed. `section` counts the headings and examples before it."""

    file: str
    line: int
    text: str
    is_display: bool
    prose: str
    section: int
    macros: Mapping[str, Macro]
    is_marked: bool = False  # by a bare `check` or `refute`


def as_latex(text: str, path: str) -> str:
    """Markdown without its code, and with its comments, headings and includes in LaTeX. Each line keeps its number."""
    return text if path.lower().endswith((".tex", ".sty")) else _CODE.sub(_translated, text)


def has_statements(text: str, path: str) -> bool:
    """In comments. To name a file of macros, or to start afresh, states nothing."""
    directives = Scan(as_latex(text, path), path).directives.values()
    return any(not re.match(r"\s*(#|$|reset\s*(#|$)|macros\s+[^\s~|])", statement) for statement, _ in directives)


def is_handout(text: str, path: str) -> bool:
    return path.lower().endswith((".md", ".markdown")) and bool(_HANDOUT_STATEMENT.search(text))


def passages(text: str, path: str) -> list[Passage]:
    book = _Book(path)
    if path.lower().endswith(".rmd"):  # bookdown keeps a book's macros there
        for _ in book.included(Path(path).with_name("index.Rmd")):
            pass
    return list(book.read(text, path))


def _translated(found: re.Match[str]) -> str:
    blank = re.sub(r"[^\n]", " ", found[0])
    if found["fence"]:
        if _PROSE_CHUNK.match(found["info"]):
            return f"\n{_CODE.sub(_translated, found['body'])}"
        if found["info"].strip() in ("math", "{math}"):
            return f"\\[\n{found['body']}\\]"
        child = _CHILD.search(found[0])
        return f"\\input{{{child[1]}}}{blank}" if child else blank
    if found["comment"] and (opening := re.match(r"\s*bayes\s*:", found["comment"])):
        first, *others = found["comment"][opening.end() :].split("\n")
        lines = (f"%{' ' * (opening.end() - 3)}bayes:{first}", *(f"%bayes:{line}" for line in others))
        ends_line = re.compile(r"[ \t]*(\n|\Z)").match(found.string, found.end())
        return "\n" * opening[0].count("\n") + "\n".join(lines) + ("" if ends_line else " #")
    if found["include"]:
        return f"\\input{{{found['include']}}}"
    if found["span"]:
        return "\\code "  # what it prints is not known, so a formula that holds it cannot be read
    return found["escape"] or ("\\section " if found["heading"] else "\\%" if found[0] == "%" else blank)


class _Book:
    def __init__(self, path: str) -> None:
        self.root = Path(path).parent
        self.seen = {Path(path).resolve()}
        self.table: dict[str, Macro] = {}
        self.environments: set[str] = set()
        self.section = 0

    def included(self, path: Path) -> Iterator[Passage]:
        """A file that is missing is one of TeX's own, or is made by a build."""
        try:
            if path.suffix.lower() not in _INCLUDED or path.resolve() in self.seen or len(self.seen) > MAX_FILES:
                return
            text = read_text(path)
        except (InputError, OSError, ValueError):
            return
        self.seen.add(path.resolve())
        yield from self.read(text, str(path))

    def read(self, text: str, path: str) -> Iterator[Passage]:
        scan = Scan(as_latex(text, path), path)
        self.environments |= scan.environments
        scan.table, scan.environments = self.table, self.environments
        cursor, prose_start, is_marked = Cursor(scan.text, 0), 0, False
        while found := STRUCTURE.search(scan.text, cursor.at):
            cursor.at, command = found.end(), found["command"]
            if found[0] == STOP:
                word, _, rest = scan.directives[found.start()][0].partition("#")[0].strip().partition(" ")
                is_marked = is_marked or word in ("check", "refute") and not rest
                self.section += word == "reset"
                yield from self._named(rest.strip('" '), ".tex", path) if word == "macros" else ()
            elif command in DEFINING:
                scan.define(command, cursor, self.table)
            elif command in _INCLUDERS:
                cursor.within("[]")
                yield from self._named(cursor.within("{}") or "", _INCLUDERS[command], path)
            elif command in _HEADINGS or _FRESH_STARTS.fullmatch(found["environment"] or ""):
                self.section += 1
            elif extent := _extent(found, scan, cursor):
                start, end, is_display = extent
                prose, body = scan.text[prose_start : found.start()], scan.text[start:end]
                self.section += bool(_FRESH_IN_PROSE.search(prose))
                prose_start = cursor.at
                if self._defines_macros(body, scan):
                    continue
                words, macros = " ".join(prose[-PROSE_KEPT:].split()), self._in_force(body)
                marked = is_display and (is_marked or STOP in body and self._is_marked(scan, start, end))
                is_marked = is_marked and not is_display
                body = body.replace(STOP, " ")
                yield Passage(path, scan.line(start), body, is_display, words, self.section, macros, marked)

    def _named(self, name: str, suffix: str, path: str) -> Iterator[Passage]:
        name = name.strip() if name.strip().lower().endswith(_INCLUDED) else name.strip() + suffix
        for folder in dict.fromkeys((self.root, Path(path).parent)):
            yield from self.included(folder / name)

    def _defines_macros(self, body: str, scan: Scan) -> bool:
        """In Markdown, they stand in a formula of their own."""
        cursor, command, count = Cursor(body, 0), re.compile(r"\\([A-Za-z]+)"), 0
        while found := command.search(body, cursor.at):
            cursor.at = found.end()
            if found[1] in DEFINING:
                scan.define(found[1], cursor, self.table)
                count += 1
        return count > 0

    def _in_force(self, body: str) -> dict[str, Macro]:
        """The macros that a formula reaches, as they are defined here."""
        found: dict[str, Macro] = {}
        waiting = [body]
        while waiting:
            for name in re.findall(r"\\([A-Za-z]+|.)", waiting.pop()):
                if name in self.table and name not in found:
                    found[name] = self.table[name]
                    waiting += (found[name].body, found[name].default or "")
        return found

    @staticmethod
    def _is_marked(scan: Scan, start: int, end: int) -> bool:
        return any(
            start <= at < end and text.strip() in ("check", "refute") for at, (text, _) in scan.directives.items()
        )


def _extent(opening: re.Match[str], scan: Scan, cursor: Cursor) -> tuple[int, int, bool] | None:
    """Of the formula that starts here, and whether it is a display. The cursor moves past it."""
    if opening[0][0] == "$" and opening[0] != "$$":
        return opening.start() + 1, opening.end() - 1, False
    ending = r"\\\)" if opening[0] == "\\(" else scan.ending(opening)
    if ending is None:
        return None
    skip_arguments(opening, cursor)
    stop = r"\n[ \t]*\n" if opening[0] in ("$$", "\\(") else re.escape(opening[0])
    closing = re.compile(rf"(?P<end>{ending})|\\\\|{stop}|\Z")
    last = next(found for found in closing.finditer(scan.text, cursor.at) if found[0] != "\\\\")
    if not last["end"]:
        return None
    start, cursor.at = cursor.at, last.end()
    return start, last.start(), opening[0] != "\\("
