"""The web application round the schema: its routes, and who may call them."""
