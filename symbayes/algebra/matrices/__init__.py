"""Vectors and matrices, of symbolic or concrete size. Imported only by problems that have some.

A concrete matrix is SymPy's `ImmutableMatrix`; everything else is an inert node of our own. A number made from arrays,
such as `y' y` or `det(V)`, is an ordinary factor to the scalar engine.
"""

from symbayes.algebra import written
from symbayes.algebra.matrices import arithmetic, entries, nodes, statistics

written.ARRAY_RULES.update(
    {
        written.Terms: arithmetic.added,
        written.Factors: arithmetic.times,
        written.Raised: arithmetic.raised,
        written.Transposed: arithmetic.transposed,
        written.Vector: entries.stacked,
        nodes.ArraySum: arithmetic.added,
        nodes.ArrayProduct: arithmetic.times,
        nodes.Inner: arithmetic.times,
        nodes.Inverse: arithmetic.inverse,
        nodes.Transpose: arithmetic.transposed,
        nodes.Det: arithmetic.det,
        nodes.Trace: arithmetic.trace,
        nodes.Diagonal: entries.diagonal,
        nodes.Entry: entries.entry,
        nodes.Entrywise: entries.entrywise,
        nodes.EntrySum: entries.entry_sum,
        nodes.EntryProduct: entries.entry_product,
        nodes.ArrayTotal: statistics.sample_total,
        # What the base classes need: an array written out, a number at given values, and a formula entry by entry.
        nodes.Array: entries.explicit,
        nodes.Scalar: statistics.at_values,
        nodes.OverEntries: entries.over_entries,
    }
)
