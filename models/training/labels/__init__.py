"""Labelled pictures for the detector: the public sets, and a user's own."""
