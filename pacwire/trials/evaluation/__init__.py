"""The evaluator: the only code that sees true errors, and only once a trial is over."""
