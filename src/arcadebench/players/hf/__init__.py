"""Hugging Face checkpoints as players. One on disk is loaded in a process of its own, which alone imports torch."""
