"""Runs a document and its variants, and writes the outputs."""

STYLES = ("handout", "exam", "slides", "fragment")
PAGE_FORMATS = ("tex", "html", "md")
QUIZ_FORMATS = ("moodle", "qti")
MAX_VARIANTS = 2000
DEFAULT_TIMEOUT, MAX_TIMEOUT = 30, 86_400  # seconds, for one statement
