"""Learning boxes from labels that only say which instruments a frame shows."""
