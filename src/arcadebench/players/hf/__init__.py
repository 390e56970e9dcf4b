"""Hugging Face checkpoints as players. Only `loading.py` and `methods.py` import torch, in the player's own process."""
