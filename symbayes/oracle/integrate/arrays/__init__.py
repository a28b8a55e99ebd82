"""Integrals over vectors and matrices: by fitting a kernel, or by restating a step in numbers alone."""
