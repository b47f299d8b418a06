"""Variables and their updates."""
