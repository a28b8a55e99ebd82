"""The law of a subject: Bayes' theorem, elimination, and changes of variable."""
