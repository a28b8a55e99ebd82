"""Nodes that exist only to be printed."""

from symbayes.algebra.nodes import Inert


class Stated(Inert):
    """`(left, right, relation)`, with any relation that a step may have."""


class Dots(Inert):
    """The part of a list that is left out."""
