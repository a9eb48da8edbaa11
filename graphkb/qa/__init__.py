"""Templated questions: one set of templates parses them, answers them and generates them."""
