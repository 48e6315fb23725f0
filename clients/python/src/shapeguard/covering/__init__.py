"""Covers a range with programs."""
