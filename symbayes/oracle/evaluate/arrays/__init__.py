"""Vectors and matrices in ball arithmetic. It works on numbers only, and shares no algebra with the engine."""
