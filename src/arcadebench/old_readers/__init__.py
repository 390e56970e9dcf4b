"""Readers 1 and 2. Stored runs verify with them, so what they give never changes, and a test pins it."""
