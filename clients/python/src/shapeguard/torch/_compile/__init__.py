"""`compile`: `torch.compile` that heeds declared ranges."""
