"""`arcadebench.pages`. Such pages no longer fit the site, which leaves them out."""

from typing import Generic

from arcadebench.contract.records import B, R


class Pages(Generic[B, R]):
    pass
