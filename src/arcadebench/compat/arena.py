"""`arcadebench.arena`. Such an arena no longer fits `serve`, which leaves it out."""

from arcadebench.contract.arena import *


class Arena:  # type: ignore[no-redef]
    pass
