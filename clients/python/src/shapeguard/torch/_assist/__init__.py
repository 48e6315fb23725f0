"""`assist()`: the daemon's proofs inside PyTorch's own tracing."""
