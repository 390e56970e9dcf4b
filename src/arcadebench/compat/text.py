"""`arcadebench.text`, as plug-ins for the first contract import it."""

from arcadebench.util.text import *
