"""Free-form questions: the GNN and the matcher."""
