"""Finds and fills the Jinja2 templates. A document's own text only ever goes in as a value."""

from base64 import b64encode
from functools import cache
from pathlib import Path
from traceback import extract_tb
from typing import Any

from jinja2 import BaseLoader, ChoiceLoader, FileSystemLoader, PrefixLoader, StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from symbayes.errors import InputError

_BUILT_IN = Path(__file__).parents[2] / "render" / "templates"
# Jinja's usual `{%` and `{#` are everyday LaTeX.
_TEX_DELIMITERS = ("<%", "%>", "<<", ">>", "<#", "#>")
_USUAL_DELIMITERS = ("{%", "%}", "{{", "}}", "{#", "#}")


def fill_template(style: str, format: str, values: dict[str, Any], folder: str | None) -> str:
    """A template in `folder` takes the place of ours of that name, which it can still reach as `symbayes/NAME`."""
    environment = _environment(format == "tex", folder)
    try:
        template = environment.select_template([f"{style}.{format}.j2", f"handout.{format}.j2"])
        return template.render(values, maths_font=_maths_font).strip() + "\n"
    except Exception as error:  # a user's template can raise anything
        if folder is None:
            raise
        raise _located(error, folder) from None


@cache
def _environment(is_tex: bool, folder: str | None) -> SandboxedEnvironment:
    ours = FileSystemLoader(_BUILT_IN)
    theirs: list[BaseLoader] = [FileSystemLoader(folder, encoding="utf-8-sig")] if folder else []
    return SandboxedEnvironment(
        *(_TEX_DELIMITERS if is_tex else _USUAL_DELIMITERS),
        loader=ChoiceLoader([PrefixLoader({"symbayes": ours}), *theirs, ours]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


@cache
def _maths_font() -> str:
    return b64encode((_BUILT_IN / "symbayes-math.woff2").read_bytes()).decode()


def _located(cause: Exception, folder: str) -> InputError:
    error = InputError(f"the template fails: {getattr(cause, 'message', None) or cause}")
    error.file = folder
    if isinstance(cause, TemplateSyntaxError):
        error.file, error.line = cause.filename, cause.lineno
    for frame in extract_tb(cause.__traceback__):
        if frame.filename.endswith(".j2") and _BUILT_IN not in Path(frame.filename).parents:
            error.file, error.line = frame.filename, frame.lineno
    return error
