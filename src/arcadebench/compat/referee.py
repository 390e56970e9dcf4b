"""`arcadebench.referee`, as plug-ins for the first contract import it."""

from arcadebench.contract import referee
from arcadebench.contract.records import B, R
from arcadebench.contract.referee import Aborted, ModelClient, RefereeContext, Stopped

Seat = ModelClient
Terms = RefereeContext


class Referee(referee.Referee[B, R]):
    def __init__(self, terms: Terms) -> None:
        super().__init__(terms)
        self.terms = terms
