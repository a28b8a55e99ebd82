"""The plain and LaTeX grammars, and the written tree that both produce."""
