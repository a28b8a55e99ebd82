"""The likely slip behind a refuted claim."""
