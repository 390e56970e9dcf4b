"""`arcadebench.reasoning`, as plug-ins for the first contract import it."""

from arcadebench.reading.reasoning import without_think_tags

without_reasoning = without_think_tags
