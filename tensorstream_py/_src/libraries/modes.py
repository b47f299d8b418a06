"""The names by which scripts tell their model what it is built for."""


class ModeKeys:
    """Training, evaluation and inference."""

    TRAIN = "train"
    EVAL = "eval"
    INFER = "infer"
