"""`serve`: the site with its games playable, and boards for people."""
