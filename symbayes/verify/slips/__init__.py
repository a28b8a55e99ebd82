"""The usual slips: found behind a refuted claim, or made on purpose for wrong options."""
