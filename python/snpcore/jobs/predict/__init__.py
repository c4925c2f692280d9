"""Scoring new people with a saved model."""
