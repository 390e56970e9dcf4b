"""Every route that writes text gets the very PNG, after the system text and before the prompt."""

import base64
import json

import pytest

from arcadebench.contract.player import Fatal
from arcadebench.options import RunOptions
from arcadebench.players.registry import make_player
from tests.players.apis import WIRE_FORMS, Raw, as_asked
from tests.players.asking import PICTURE, PNG, PROMPT, ask, opened
from tests.players.fake_programs import CATALOGUE, claude_result, claude_says, codex_turn

DATA = base64.b64encode(PNG).decode()
BODY = {"system": "You drive.", "prompt": "What now?", "images": [{"media_type": "image/png", "data": DATA}]}


@pytest.mark.parametrize("form", [{}, {"system": "user", "stream": "always"}])
@pytest.mark.parametrize("spec", WIRE_FORMS)
async def test_a_chat_api(spec, form, api):
    api.answers(lambda seen: as_asked(spec, seen, "x"))
    async with opened(spec, base_url=api.url) as player:
        player.form = form
        assert (await ask(player, PICTURE)).text == "x"
    sent = json.dumps(api.seen[0].body)
    image = sent.index(DATA)
    assert image < sent.index("What now?") and "image/png" in sent and sent.count("You drive.") == 1
    assert not form or sent.index("You drive.") < image
    assert ('"detail": "high"' in sent) == spec.startswith("openai:")


def echo(body):
    return json.dumps(body)


async def test_an_endpoint_and_both_kinds_of_function(api, tmp_path):
    api.answers(lambda seen: {"reply": json.dumps(seen.body)})
    (tmp_path / "bot.py").write_text("from json import dumps", encoding="utf-8")
    for spec in (api.url, echo, f"python:{tmp_path}/bot.py:dumps"):
        async with opened(spec) as player:
            assert json.loads((await ask(player, PICTURE)).text) == BODY
            assert json.loads((await ask(player, paused=True)).text) == {
                "system": PROMPT.system,
                "prompt": PROMPT.prompt,
            }


async def test_claude_code(claude):
    claude.prints(claude_result("x"))
    async with opened("claude-code:opus") as player:
        await ask(player, PICTURE)
    image, text = json.loads(claude.seen[0]["input"])["message"]["content"]
    assert (image["source"]["data"], text["text"]) == (DATA, "What now?") and "--input-format" in claude.seen[0][
        "arguments"
    ]


async def test_a_reply_for_which_claude_code_removed_the_image_is_paid_for_and_not_played(claude):
    notice = claude_says({"type": "text", "text": "API Error: an image in the conversation could not be processed"})
    notice["message"]["model"] = "<synthetic>"
    claude.prints(notice, claude_result("x"))
    async with opened("claude-code:opus") as player:
        with pytest.raises(Fatal, match="refuses images") as failure:
            await ask(player, PICTURE)
    assert failure.value.paid.cost_usd == 0.00158


async def test_codex_but_not_with_a_model_for_which_it_would_drop_the_image(codex):
    codex.prints(*codex_turn("x"))
    async with opened("codex:gpt-6.2-sol") as player:
        await ask(player, PICTURE)
    assert "--image=../image-1.png" in codex.seen[0]["arguments"]
    assert codex.seen[0]["files"]["image-1.png"].encode(errors="surrogateescape") == PNG
    codex.prints(catalogue=json.dumps({"models": [CATALOGUE["models"][0] | {"input_modalities": ["text"]}]}))
    async with opened("codex:gpt-6.2-sol") as player:
        with pytest.raises(Fatal, match="refuses images"):
            await ask(player, PICTURE)


@pytest.mark.parametrize("spec", ["chat:m", "anthropic:m", "endpoint"])
@pytest.mark.parametrize(
    ("status", "message"),
    [
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (400, "m is not a multimodal model"),
        (400, "Invalid content type. image_url is only supported by certain models."),
        (400, "messages[1].content must be a string"),
    ],
)
async def test_a_server_that_refuses_images_stops_the_run_by_name(spec, status, message, api):
    api.answers(Raw({"error": {"message": message}}, status))
    async with opened(api.url) if spec == "endpoint" else opened(spec, base_url=api.url) as player:
        with pytest.raises(Fatal, match="refuses images"):
            await ask(player, PICTURE)
    assert len(api.seen) == 1


def test_an_images_tokens_are_its_providers():
    specs = "openai:m", "anthropic:m", "google:m", "openrouter:google/m", "chat:m"
    players = (make_player(spec, RunOptions(base_url="http://127.0.0.1:1"), "reply") for spec in specs)
    assert [player.traits.image_tokens for player in players] == [530, 576, 1120, 1120, 576]
