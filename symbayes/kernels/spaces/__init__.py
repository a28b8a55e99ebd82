"""Collecting the kernel of a vector or a matrix. A problem that has only numbers never imports this."""
