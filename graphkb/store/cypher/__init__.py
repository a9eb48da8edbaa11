"""Users' own Cypher, which may only read."""
