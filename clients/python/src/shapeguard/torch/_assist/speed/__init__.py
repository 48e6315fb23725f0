"""Patches that only save time. They change no result."""
