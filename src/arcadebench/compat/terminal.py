"""`arcadebench.terminal`, as plug-ins for the first contract import it."""

from arcadebench.util.terminal import *
