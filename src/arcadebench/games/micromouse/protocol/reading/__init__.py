"""Finds a reply's segments: `line` reads one, `structures` several that stand together, and `scan` finds them all."""
