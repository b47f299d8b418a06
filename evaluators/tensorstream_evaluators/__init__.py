"""The built-in evaluators. Internal: choose one with `Session(evaluator=...)`."""
