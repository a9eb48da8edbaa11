"""Training every model, with one loop. Inference never imports this."""
