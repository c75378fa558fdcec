"""From parameters, data and seeds to a record. Nothing here judges or shows."""
