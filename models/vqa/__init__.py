"""Free-form questions: the GNN, the matcher, and the SSG-VQA-Net baseline."""
