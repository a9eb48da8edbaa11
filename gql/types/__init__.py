"""The schema's object and input types."""
