"""From a question's words to a template and its slots."""
