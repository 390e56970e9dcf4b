"""A player's own process, which keeps its work away from the clock. `parent.py` and `pipes.py` are the two ends.

They speak in lines. The child first says `ready TEXT`, or else why it cannot load. It then gets `ID JSON`, or a bare
`ID` to cancel, and answers `ID ok JSON`, `ID error TEXT` or `ID fatal TEXT`.
"""
