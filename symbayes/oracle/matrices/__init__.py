"""The checker for steps with vectors and matrices. It works on numbers only, and shares no algebra with the engine."""
