"""Intervals, verdicts, the result file and figure comparison."""
