"""Errors, threads and memory, checkpoints and small numerics. Nothing here knows any genetics."""
