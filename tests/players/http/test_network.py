"""Proxies and certificates, on loopback. The proxies lead to the mock whatever name they are asked for."""

import asyncio
import ipaddress
import os
import socket
import ssl
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from arcadebench.contract.player import Failure, Fatal
from arcadebench.errors import BadInput
from arcadebench.players.http.address import parse_address
from arcadebench.players.http.network import proxy_for
from tests.players.apis import MockApi, Raw, as_asked
from tests.players.asking import ask, opened, reply

NAME = "model.test"
ROUTES = ["chat:m", "anthropic:claude-sonnet-5-5", "endpoint"]


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for variable in list(os.environ):
        if variable.upper().endswith("_PROXY") or variable.startswith("SSL_CERT_"):
            monkeypatch.delenv(variable)


@pytest.fixture
def secure(tmp_path):
    """A mock with a certificate that it signed itself."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={NAME}")
    names = x509.SubjectAlternativeName([x509.DNSName(NAME), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    pem, file = serialization.Encoding.PEM, tmp_path / "own.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(unsigned.add_extension(names, False).sign(key, hashes.SHA256()).public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    with MockApi(context) as server:
        server.certificate = str(file)
        yield server


@asynccontextmanager
async def proxy_to(server):
    """Speaks SOCKS5 and CONNECT, and passes a plain request on. Gives its host and port."""

    async def pipe(reader, writer):
        with suppress(ConnectionError):
            while piece := await reader.read(65536):
                writer.write(piece)
        writer.close()

    async def serve(reader, writer):
        start = await reader.read(65536)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server.server_port)
        if start[:1] == b"\5":
            writer.write(b"\5\0")
            assert NAME.encode() in await reader.read(300)
            writer.write(b"\5\0\0\1" + bytes(6))
        elif start.startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            far_writer.write(start)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as proxy:
        yield f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"


async def text_from(route, server, url):
    server.answers(lambda seen: {"reply": "x"} if route == "endpoint" else as_asked(route, seen, "x"))
    return (await (reply(url) if route == "endpoint" else reply(route, base_url=url))).text


@pytest.mark.parametrize("route", ROUTES)
class TestEveryRoute:
    @pytest.mark.parametrize(
        ("variable", "scheme"),
        [("HTTPS_PROXY", ""), ("all_proxy", "http://"), ("ALL_PROXY", "socks5://"), ("https_proxy", "socks5h://")],
    )
    async def test_a_proxy_is_used(self, route, variable, scheme, secure, monkeypatch):
        async with proxy_to(secure) as proxy:
            monkeypatch.setenv(variable, scheme + proxy)
            with pytest.raises(Fatal, match=r"certificate of .*SSL_CERT_FILE"):
                await text_from(route, secure, f"https://{NAME}")
            monkeypatch.setenv("SSL_CERT_FILE", secure.certificate)
            assert await text_from(route, secure, f"https://{NAME}") == "x"

    async def test_a_proxy_gets_its_login(self, route, api, monkeypatch):
        async with proxy_to(api) as proxy:
            monkeypatch.setenv("HTTP_PROXY", f"me:hunter2@{proxy}")
            assert await text_from(route, api, f"http://{NAME}") == "x"
        assert api.seen[0].headers["proxy-authorization"] == "Basic bWU6aHVudGVyMg=="

    @pytest.mark.parametrize("scheme", ["http", "socks5"])
    async def test_a_dead_proxy_is_named_without_its_login(self, route, scheme, api, monkeypatch):
        with socket.socket() as unheard:
            unheard.bind(("127.0.0.1", 0))
            place = f"127.0.0.1:{unheard.getsockname()[1]}"
            monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:hunter2@{place}")
            with pytest.raises(Failure, match=f"the proxy {scheme}://{place}") as failure:
                await text_from(route, api, f"https://{NAME}")
            assert "hunter2" not in str(failure.value)
            assert await text_from(route, api, api.url) == "x", "a local address needs no proxy"

    async def test_a_local_address_takes_the_users_certificate(self, route, secure, monkeypatch):
        with pytest.raises(Fatal, match=r"certificate of .*self.signed.*SSL_CERT_FILE"):
            await text_from(route, secure, secure.url)
        monkeypatch.setenv("SSL_CERT_FILE", secure.certificate + ".missing")
        with pytest.raises(BadInput, match="SSL_CERT_FILE"):
            await text_from(route, secure, secure.url)
        monkeypatch.setenv("SSL_CERT_FILE", secure.certificate)
        assert await text_from(route, secure, secure.url) == "x"


@pytest.mark.parametrize(
    ("no_proxy", "is_direct"),
    [(f"{NAME}:443", True), (f"a, {NAME}", True), (".test", True), ("*", True), (f"{NAME}:8", False)],
)
def test_no_proxy(no_proxy, is_direct, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (proxy_for(parse_address(f"https://{NAME}/v1")) is None) == is_direct


@pytest.mark.parametrize("proxy", ["ftp://127.0.0.1:1", "http://", "127.0.0.1:port"])
def test_a_malformed_proxy_is_refused(proxy, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", proxy)
    with pytest.raises(BadInput, match="HTTPS_PROXY"):
        proxy_for(parse_address(f"https://{NAME}"))


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_spare_connections_go_through_the_proxy_with_its_login(scheme, api, monkeypatch):
    api.answers(Raw({"reply": "x"}, headers={"Connection": "close", "Set-Cookie": "who=me"}))
    async with proxy_to(api) as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"http://me:hunter2@{proxy}" if scheme == "http" else f"socks5://{proxy}")
        async with opened(f"http://{NAME}") as player:
            await ask(player)
            await player.keep_ready(2)
            answers = await asyncio.gather(*(ask(player) for _ in range(5)))
    assert [answer.text for answer in answers] == ["x"] * 5
    assert all(("proxy-authorization" in seen.headers) == (scheme == "http") for seen in api.seen)
    assert not any("cookie" in seen.headers for seen in api.seen)


async def test_spares_leave_a_server_that_listens_to_one_connection_on_that_one():
    peers, only_one = [], asyncio.Lock()

    async def serve(reader, writer):
        async with only_one:
            while await reader.read(65536):
                peers.append(writer.get_extra_info("peername"))
                writer.write(b'HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n"x"')
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    async with server, asyncio.timeout(20), opened(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}") as player:
        for games in range(1, 5):
            await ask(player)
            await player.keep_ready(games)
    assert len(peers) >= 4 and len(set(peers)) == 1
