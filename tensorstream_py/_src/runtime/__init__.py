"""Running a graph: sessions, the compiler, and the choice of an evaluator."""
