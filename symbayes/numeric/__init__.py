"""From expressions to numbers that are right to the digits asked for, or an error that says why not."""
