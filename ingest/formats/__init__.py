"""One module for each file format, holding all that graphkb knows of it."""
