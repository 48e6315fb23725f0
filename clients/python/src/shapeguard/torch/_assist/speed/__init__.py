"""Patches that only save time. They change no result, and run only on a tested release.

`least_values`, `probes` and `division` reason about sizes here rather than in the daemon. They run
inside SymPy's constructors, tens of thousands of times in a trace, where printing the operands
alone costs more than their answer. `short_forms` only guesses here: the daemon proves each guess.
"""
