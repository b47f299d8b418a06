"""The built-in evaluators. Internal: choose one with `Session(evaluator=...)`."""

import numpy as np

# Each step frees the old variables or results. glibc would give their pages back, and fault them in again for the new
# ones. But once it has seen a block of under 32 MiB freed, it keeps up to twice that much.
np.empty(31 << 20, np.uint8)
