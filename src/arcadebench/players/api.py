"""What every player behind a model API shares: a model's name, an address, a key and a price."""

from arcadebench.players.address import Address
from arcadebench.players.options import PlayerOptions
from arcadebench.players.prices import PricedPlayer
from arcadebench.players.services import Service, find_access


class ApiPlayer(PricedPlayer):
    model: str

    def __init__(self, kind: str, model: str, options: PlayerOptions, usual: Service | None) -> None:
        super().__init__(f"{kind}:{model}", options.prices)
        self.model = model
        self.access = find_access(kind, usual, options)
        self.base = self.base_of(self.access.base)
        service = self.access.service
        self.base_url = None if usual and self.base.shown == usual.url else self.base.shown
        self.fingerprint = self.base.fingerprint
        self.route = "local" if self.base.is_local and not service else "API"
        self.paid = bool(service) or (self.route == "API" and self.access.key is not None)
        self.price_list = service.price_list if service else None
        self.may_report_cost = any(known.reports_cost for known in (service, usual) if known)

    def base_of(self, given: Address) -> Address:
        """One base for all the ways in which people write it, so that they name one run."""
        return given.with_path(given.path)


def versioned_base(given: Address, route: str) -> Address:
    """For OpenAI's style of base, which ends in /v1."""
    return given.with_path(given.path.removesuffix(route) or "/v1")
