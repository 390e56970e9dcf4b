"""What a game adds to the site."""


class Pages:
    pass
