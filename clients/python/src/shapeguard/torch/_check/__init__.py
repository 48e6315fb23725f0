"""`check` and `contract` for an exported program in memory."""
