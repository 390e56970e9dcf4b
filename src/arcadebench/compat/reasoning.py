"""`arcadebench.reasoning`, as plug-ins for the first contract import it."""

from arcadebench.old_readers.think_tags import *
