"""The command's options."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable

from symbayes import __version__
from symbayes.errors import suggestion
from symbayes.publish import DEFAULT_TIMEOUT, MAX_TIMEOUT, MAX_VARIANTS, STYLES

FORMATS = ("tex", "html", "pdf", "md", "moodle", "qti")
MAX_DIGITS = 15

_STATUS = "Exit status: 0 all is as expected; 1 a check or refute is not, or is undecided; 2 an error in the input."


def parse(words: list[str]) -> Namespace:
    parser = ArgumentParser(
        prog="symbayes",
        description="Bayesian statistics by algebra, with the working shown and checked.",
        epilog=_STATUS,
    )
    parser.add_argument("--version", action="version", version=f"symbayes {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str) -> ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.", epilog=_STATUS)

    _add_running(command("derive", "run everything and show the working"), with_latex=True)
    _add_checking(command("check", "give the verdict on each claim, or proofread a chapter that has none"))
    _add_building(command("build", "write handouts, exams, slides and quizzes"))
    _add_starting(command("new", "write a starter sheet"))
    _add_filtering(command("filter", "filter a pandoc document, for the Quarto extension"))
    # Options may stand between the files, which argparse allows only to a parser without subcommands.
    if not words or words[0] not in commands.choices:
        return parser.parse_args(words)
    chosen = commands.choices[words[0]]
    options = chosen.parse_intermixed_args(words[1:], Namespace(command=words[0]))
    if options.command in ("derive", "check") and not (options.files or options.statements):
        chosen.error("name a file, or give statements with -e")
    if options.command == "build" and options.seed is not None and options.variants is None:
        options.variants = 1
    return options


def _add_running(parser: ArgumentParser, with_latex: bool) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="a .bayes, .md, .qmd, .Rmd or .tex file; - is standard input"
    )
    parser.add_argument(
        "-e", dest="statements", nargs="+", action="extend", metavar="STATEMENT", help="statements, in place of a file"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object a line")
    if with_latex:
        form.add_argument("--latex", action="store_true", help="print the working as LaTeX")
        parser.set_defaults(report=None)
    _add_shared(parser)


def _add_checking(parser: ArgumentParser) -> None:
    _add_running(parser, with_latex=False)
    add = parser.add_argument
    add("--all", action="store_true", help="proofread all the mathematics of a chapter that has statements too")
    add("--unchecked", action="store_true", help="say why each link was not checked, and what would settle it")
    add("--report", type=_page, metavar="FILE.html", help="write a page with the formulas typeset and marked")


def _page(text: str) -> str:
    if not text.lower().endswith((".html", ".htm")):
        raise ArgumentTypeError(f"a report's name ends in .html, unlike {text!r}")
    return text


def _add_building(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a .bayes, .md or .tex file, or a folder of them")
    add("-o", "--output", default="output", metavar="FOLDER", help="where to write (default: output)")
    add("--style", choices=STYLES, default="handout", help="default: handout")
    add("--to", type=_formats, metavar="FORMATS", help=f"any of {','.join(FORMATS)} (default: tex,html; pdf with TeX)")
    add("--variants", type=_between(int, 1, MAX_VARIANTS), metavar="N", help="draw the `vary` lines N times")
    add("--seed", type=int, metavar="S", help="the same seed gives the same variants (default: 0)")
    add("--templates", metavar="FOLDER", help="Jinja2 templates that replace the built-in ones of the same name")
    add("--preamble", metavar="FILE", help="LaTeX to add to the preamble")
    add("--watch", action="store_true", help="build again whenever a source changes")
    add("--open", action="store_true", help="with --watch: show the page in a browser, and reload it after each save")
    _add_shared(parser)


def _add_starting(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", nargs="?", default=".", metavar="PATH", help="its name, or a folder (default: sheet.md)")
    add("--quarto", action="store_true", help="put the Quarto extension into the folder, and a starter sheet.qmd")


def _add_filtering(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("format", metavar="FORMAT", help="pandoc's output format; the document is JSON, on the standard input")
    add("--source", default="-", metavar="FILE", help="the file that pandoc read, for data files and errors")
    add("--closed-preamble", action="store_true", help="pandoc will not heed the document's header-includes")


def _add_shared(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--digits", type=_between(int, 1, MAX_DIGITS), metavar="N", help="significant digits to print (default: 4)")
    add("--detail", choices=("answer", "brief", "full"), help="how much working to show (default: full)")
    add("--density", choices=("p", "f"), help="the letter for a density (default: the one you wrote)")
    add("--brackets", choices=("square", "round"), help="E[ ] or E( ) (default: square)")
    add(
        "--timeout",
        type=_between(float, 0.1, MAX_TIMEOUT),
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help=f"the time allowed to one statement (default: {DEFAULT_TIMEOUT:g})",
    )


def printing_options(options: Namespace) -> dict[str, str | int]:
    """The fields of `Settings` that the user has set."""
    names = ("digits", "detail", "density", "brackets")
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _between(kind: Callable[[str], float], least: float, limit: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text)
        if not least <= value <= limit:
            raise ArgumentTypeError(f"{text} is not between {least} and the limit of {limit}")
        return value

    return number


def _formats(text: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(text.lower().replace(",", " ").split())) or (text,)
    for name in names:
        if name not in FORMATS:
            raise ArgumentTypeError(f"{name!r} is not one of {', '.join(FORMATS)}{suggestion(name, FORMATS)}")
    return names
