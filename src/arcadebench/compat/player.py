"""`arcadebench.player`, as plug-ins for the first contract import it."""

from arcadebench.contract.player import *
