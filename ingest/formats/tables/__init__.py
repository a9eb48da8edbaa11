"""Users' own tables, in CSV or xlsx."""
