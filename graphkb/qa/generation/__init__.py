"""Making questions, and data sets of them, from stored graphs."""
