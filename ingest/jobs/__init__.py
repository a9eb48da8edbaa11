"""Ingestion as jobs in the store, and the workers that run them."""
