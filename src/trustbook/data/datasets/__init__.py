"""The book's datasets: each module pins a source, and reads it."""
