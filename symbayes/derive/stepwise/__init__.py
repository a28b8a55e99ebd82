"""Questions at known sizes, member by member: each shape of step is derived once, and replayed on the numbers."""
