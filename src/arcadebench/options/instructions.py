"""`--instructions`: the user's own text for the model."""

from pathlib import Path

from arcadebench.contract.records import MAX_INSTRUCTION_BYTES
from arcadebench.errors import BadInput
from arcadebench.util.files import read_bounded


def read_instructions(path: Path) -> str:
    """The same text, whatever line ends an editor gave it."""
    not_text = BadInput(f"{path}: is not text in UTF-8. Save the instructions in that encoding.")
    try:
        text = read_bounded(path, MAX_INSTRUCTION_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    if not text.strip():
        raise BadInput(f"{path}: is empty. Write the instructions in it, or leave out --instructions.")
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\n").rstrip()
