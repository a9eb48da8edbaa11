"""The layouts of public data sets."""
