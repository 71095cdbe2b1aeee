"""A board as text, Markdown, CSV and HTML."""
