"""Linear algebra. A batch of small real matrices becomes primitives, and fuses; any other goes to LAPACK."""
