"""Optimizers, schedules and monitored sessions."""
