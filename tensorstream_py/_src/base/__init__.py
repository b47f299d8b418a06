"""What every layer stands on: dtypes, errors, nested structures, optional dependencies and the log."""
