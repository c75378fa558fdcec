"""The look of every figure, and the record of the numbers that it shows."""
