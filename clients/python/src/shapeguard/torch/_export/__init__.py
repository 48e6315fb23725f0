"""Traces a model at one point, and finds out where the program is true."""
