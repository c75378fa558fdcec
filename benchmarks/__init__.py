"""Speed against baselines, and growth with the data. See docs/performance.md."""
