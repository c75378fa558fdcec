"""Pinned sources and their cache, the book's datasets, and readers of file formats."""
