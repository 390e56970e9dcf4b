"""The web application: its routes, and what holds for every request."""

from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from arcadebench.errors import BadInput
from arcadebench.server import doors, limits
from arcadebench.server.database import Unavailable
from arcadebench.server.files import Files
from arcadebench.server.house import House
from arcadebench.server.limits import Allowance, Declined
from arcadebench.server.models import models_of
from arcadebench.server.posts import Posts
from arcadebench.server.views import Views
from arcadebench.site import Site
from arcadebench.terminal import remark

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # each page states the rest of its policy itself
    "Referrer-Policy": "same-origin",  # an invitation's address is a secret
    "X-Content-Type-Options": "nosniff",
}


def create_app(house: House, site: Site) -> web.Application:
    """This warms each game up, which takes some seconds."""
    for dealer in house.dealers.values():
        dealer.arena.prepare(models_of(site, dealer.game, dealer.arena), dealer.today)
    views, files = Views(house), Files(house, site)
    requests = Allowance(limits.REQUESTS_BY_ADDRESS, "requests from this address", house.clock)

    def refusal(request: web.Request, declined: Declined) -> web.Response:
        if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
            page = "declined", {"heading": declined.status.phrase, "message": str(declined)}
            response = views.render(request, page, declined.status)
        else:
            response = web.json_response({"error": str(declined)}, status=declined.status)
        response.headers.update(declined.headers)
        return response

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            requests.spend(doors.client_address(request, house.access))
            doors.check_host(request, house.access)
            if request.method == "POST":
                doors.check_post(request, house.access)
            return await handler(request)
        except Declined as declined:
            return refusal(request, declined)
        except Unavailable as error:
            remark(str(error))
            return refusal(request, Declined(HTTPStatus.SERVICE_UNAVAILABLE, "The server cannot use its database."))
        except BadInput as error:
            return refusal(request, Declined(HTTPStatus.BAD_REQUEST, str(error)))

    app = web.Application(
        middlewares=[guard],
        client_max_size=limits.MAX_BODY_BYTES,
        handler_args={"auto_decompress": False, "access_log": None},
    )
    app.add_routes([web.get("/play/assets/{asset:.+}", files.serve), *Posts(house).routes(), *views.routes()])
    app.add_routes([web.get("/{name:.*}", files.serve)])
    app.on_response_prepare.append(_add_headers)
    return app


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
