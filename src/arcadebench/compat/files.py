"""`arcadebench.files`, as plug-ins for the first contract import it."""

from arcadebench.util.files import *
