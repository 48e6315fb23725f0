"""SymPy's expressions and PyTorch's ShapeEnv, as the daemon's expressions and scopes."""
