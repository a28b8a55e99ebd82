"""Each named query, from its definition."""
