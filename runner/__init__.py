"""The loop that replay and live share, its clocks, and the books that it runs."""
