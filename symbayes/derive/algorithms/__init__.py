"""The updates of samplers and other iterative methods."""
