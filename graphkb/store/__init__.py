"""The one store, Neo4j: running it, connecting to it, and every statement that writes to it."""
