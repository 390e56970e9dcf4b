"""Speed and memory, measured outside the tests. docs/reference/benchmarks.md has the main figures."""
