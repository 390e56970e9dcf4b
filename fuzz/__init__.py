"""Fuzzes the readers that we wrote. `python -m fuzz [SECONDS] [READER...]` needs atheris."""
