"""Files made from verified runs: datasets, screenshots and animations."""
