"""Pinned data sources, their cache, and one reader for each dataset."""
