"""The hosted chat providers that have an API of their own."""
