"""Changing the store, in steps that readers see whole or not at all."""
