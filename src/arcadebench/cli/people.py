"""`serve`, and `people ...`, which looks after its database."""

import time
from pathlib import Path
from typing import Annotated

import typer

from arcadebench.cli.shared import AsJson, Paths, PeopleFile, Repository
from arcadebench.errors import BadInput
from arcadebench.server import admin
from arcadebench.server.db.database import Database
from arcadebench.server.db.entries import Standings
from arcadebench.server.db.people import PeopleStore
from arcadebench.store.medians import DEFAULT_PEOPLE
from arcadebench.util.terminal import print_json, print_table, remark, say
from arcadebench.util.text import count, excerpt

DEFAULT_DATA = Path("people-data")
DEFAULT_PORT = 8000
DataFolder = Annotated[Path, typer.Option("--data", metavar="DIR", help="The folder of people's database.")]
MIN_PEOPLE = 20

app = typer.Typer(help="Look after the people who play under `serve`, and their medians.", no_args_is_help=True)
InvitedOnly = Annotated[bool, typer.Option("--invited-only", help="Leave out whoever joined without an invitation.")]


def serve(
    paths: Paths = None,
    host: Annotated[str, typer.Option("--host", metavar="HOST", help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="0 takes a free one.")] = DEFAULT_PORT,
    data: DataFolder = DEFAULT_DATA,
    people_file: PeopleFile = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Behind a proxy: the address that people type.")
    ] = None,
    proxy: Annotated[
        str | None, typer.Option(metavar="IP", help="Believe X-Forwarded-For from this address, for rate limits.")
    ] = None,
    invite_only: Annotated[bool, typer.Option("--invite-only", help="Show nothing to anybody without a link.")] = False,
    repository: Repository = None,
) -> None:
    """Run the site with its games playable, and keep boards of people's verified results."""
    from arcadebench.server.rebuilding import Sources
    from arcadebench.server.security import Access, proxy_address, site_url
    from arcadebench.server.startup import run_server

    access = Access(site_url(url) if url else None, proxy_address(proxy) if proxy else None, invite_only)
    run_server(Sources(paths, people_file, data / "site", repository), data, host, port, access)


@app.command()
def status(invited_only: InvitedOnly = False, data: DataFolder = DEFAULT_DATA, as_json: AsJson = False) -> None:
    """Show finishers out of starters for each board. Also name those invited who are not done."""
    with Database(data) as database:
        boards = admin.all_boards(database, invited_only)
        benchmark = [board for board in boards if board.course.benchmark]
        everyone = [person for person in PeopleStore(database).everyone() if person.invitation or not invited_only]
        headways = {person: admin.headway(benchmark, person) for person in everyone}
    if (walk_ins := sum(not person.invitation for person in everyone)) and walk_ins < len(everyone):
        remark(
            f"This counts {count(walk_ins, 'person', 'people')} with no invitation, whom the pages leave out under "
            "`serve --invite-only`. To leave them out here too, add --invited-only."
        )
    if as_json:
        people = [
            {"nickname": person.nickname, "invited": bool(person.invitation), "invited_as": person.invited_as}
            | {"finished": finished, "done": is_done}
            for person, (finished, is_done) in headways.items()
        ]
        print_json({"boards": [board.document() for board in boards], "people": people})
        return
    _print_boards(boards)
    short = {person: headway for person, headway in headways.items() if headway.finished < len(benchmark)}
    whole = len(everyone) - len(short)
    say(f"\nPeople who have finished all {len(benchmark)} benchmark {_noun(boards)}s: {whole} of {len(everyone)}.")
    for heading, is_done in (("Invited, not yet done", False), ("Invited, with no tries left", True)):
        if rows := [
            [person.known_as, f"{headway.finished} of {len(benchmark)}"]
            for person, headway in short.items()
            if person.invitation and headway.is_done == is_done
        ]:
            say()
            print_table([heading, "Finished"], rows)


@app.command()
def freeze(
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The file to write.")] = DEFAULT_PEOPLE,
    min_people: Annotated[
        int, typer.Option(metavar="N", min=1, help="The finishers that a board needs to get a median.")
    ] = MIN_PEOPLE,
    game: Annotated[
        str | None, typer.Option("--game", metavar="GAME", help="Needed only if several games have medians.")
    ] = None,
    invited_only: InvitedOnly = False,
    allow_fewer: Annotated[bool, typer.Option("--allow-fewer", help="Let a board lose its median.")] = False,
    data: DataFolder = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Write the benchmark boards' medians. The anonymous games that prove them go in too."""
    with Database(data) as database:
        boards = admin.benchmark_boards(database, game, invited_only)
        frozen, kept = admin.freeze(boards, out, min_people, allow_fewer=allow_fewer)
        invited = {person.id for person in PeopleStore(database).everyone() if person.invitation}
    if invited and (others := {entry.person for board in frozen for entry in board.bests} - invited):
        remark(
            f"The medians count {count(len(others), 'finisher')} with no invitation. --invited-only leaves those out."
        )
    if kept:
        remark(f"The earlier medians are kept in {kept}.")
    short = [board for board in boards if board not in frozen]
    if as_json:
        documents = {"frozen": [each.document() for each in frozen], "left_out": [each.document() for each in short]}
        print_json({"out": out, "min_people": min_people, **documents})
        return
    _print_boards(frozen)
    say(f"\nWrote {out}: medians for {len(frozen)} of {len(boards)} {_noun(boards)}s.")
    for board in short:
        say(f"Left out {board.course.id}: {count(len(board.bests), 'finisher')} of {min_people}.")
    if short:
        say(f"Scores are against people only once every {_noun(boards)} has a median.")


@app.command()
def invite(
    nicknames: Annotated[list[str], typer.Argument(metavar="NICKNAME...", help="One for each person.")],
    url: Annotated[
        str, typer.Option("--url", metavar="URL", help="The site's address, as people reach it.")
    ] = f"http://127.0.0.1:{DEFAULT_PORT}/",
    data: DataFolder = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Make one link for each person. Asking again for a nickname gives the same link."""
    from arcadebench.server.security import is_loopback, site_url

    top = site_url(url)
    with Database(data, create=True) as database:
        invited = PeopleStore(database).invite(nicknames, time.time())
    links = {person: f"{top}play/invite/{person.invitation}" for person in invited}
    if as_json:
        print_json({"invitations": [{"nickname": person.nickname, "link": link} for person, link in links.items()]})
    else:
        print_table(
            ["Nickname", "Link"], [(person.known_as, link) for person, link in links.items()], (0, 1), wide=True
        )
    if database.is_new:
        remark(
            f"Made a new database, {database.path.absolute()}. These links work only on a server that uses it. "
            "If yours is running already, invite again with its folder as --data."
        )
    if is_loopback(top.host or ""):
        remark("These links work on this machine only. For others, give --url the address that they reach it by.")


@app.command()
def remove(
    person: Annotated[str | None, typer.Option(metavar="NICKNAME", help="A person, with all their entries.")] = None,
    entry: Annotated[int | None, typer.Option(metavar="N", help="The number that ends its replay's address.")] = None,
    data: DataFolder = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Remove one entry, or one person, for good."""
    if (person is None) == (entry is None):
        raise BadInput("Give either --person NICKNAME or --entry N.")
    with Database(data) as database:
        if entry is not None:
            removed = admin.remove_entry(database, entry)
            said = f"Removed entry {entry}, by {removed['nickname']} on {removed['board']}. Its try stays spent."
        elif found := PeopleStore(database).by_nickname(person or ""):
            entries = PeopleStore(database).remove(found)
            removed = {"nickname": found.nickname, "entries": entries}
            said = f"Removed {found.nickname}, with {count(entries, 'finished game')}."
        else:
            raise BadInput(f"Nobody is called '{excerpt(person or '')}'. `people status --json` lists everyone.")
        if not database.wipe_log():
            remark(f"Another program is using {database.path}, so traces stay in its log until `serve` next stops.")
    if as_json:
        print_json({"removed": removed})
    else:
        say(said)


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")],
    data: DataFolder = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """Copy the whole database to one file, also while the server runs."""
    with Database(data) as database:
        entries = database.back_up(file)
    if as_json:
        print_json({"out": file, "entries": entries})
    else:
        say(f"Wrote {file}, with {count(entries, 'finished game')}. Keep it private: it can sign anybody in.")


def _noun(boards: list[Standings]) -> str:
    return boards[0].entry_store.arena.course_noun


def _print_boards(boards: list[Standings]) -> None:
    rows = [
        [
            board.course.title,
            board.course.id,
            f"{len(board.bests)} of {board.starters}",
            "n/a" if board.median is None else board.entry_store.arena.score_text(board.median),
        ]
        for board in boards
    ]
    print_table(["Board", "Id", "Finishers of starters", "Median"], rows, left=(0, 1))
