"""Formats that are only written, and the care taken over what they replace."""
