"""Nodes that exist only to be printed."""

from symbayes.algebra.nodes import Inert


class Dots(Inert):
    """The part of a list that is left out."""
