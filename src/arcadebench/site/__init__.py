"""Static pages from verified runs."""

from arcadebench.site.builder import Site, build_site
from arcadebench.site.rendering import Link, Templates

__all__ = ["Link", "Site", "Templates", "build_site"]
