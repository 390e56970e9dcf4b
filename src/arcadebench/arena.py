"""How people play a game under `serve`."""


class Arena:
    pass
