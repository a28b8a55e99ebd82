"""The values that `given` and `vary` lines supply."""
