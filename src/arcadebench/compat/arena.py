"""`arcadebench.arena`. Such an arena no longer fits `serve`, which leaves it out."""

from arcadebench.contract.arena import *  # noqa: F403


class Arena:  # type: ignore[no-redef]
    pass
