"""The independent checker: tests each step by brute force, and knows nothing of kernels."""
