"""Running causal language models: scoring, sampling, and block by block."""
