"""Simulated cohorts, traits and references, and the demo."""
