"""Static pages from verified runs."""
