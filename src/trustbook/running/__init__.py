"""Executing notebooks: running, verifying and publishing them."""
