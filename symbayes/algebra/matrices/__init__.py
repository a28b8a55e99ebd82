"""Vectors and matrices, of symbolic or concrete size. Imported only by problems that have some.

A concrete matrix is SymPy's `ImmutableMatrix`; everything else is an inert node of our own. A number made from arrays,
such as `y' y` or `det(V)`, is an ordinary factor to the scalar engine.
"""
