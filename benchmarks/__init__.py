"""Speed and memory, measured outside the tests. `python -m benchmarks` prints the table in docs/benchmarks.md."""
