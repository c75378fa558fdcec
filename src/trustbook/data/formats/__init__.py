"""Readers for a reader's own files: one module for each kind of data."""
