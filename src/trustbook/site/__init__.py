"""Building the rendered book."""
