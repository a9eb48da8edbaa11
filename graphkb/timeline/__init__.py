"""Time: segments with a source, and the one rule that resolves them. Nothing here reads the store."""
