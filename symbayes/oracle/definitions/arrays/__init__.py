"""What the steps and the named queries about vectors and matrices assert."""
