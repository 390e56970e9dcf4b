"""Finds out, before a run from screenshots, whether the server passes pictures on to its model."""

import io

from msgspec.structs import replace

from arcadebench.contract.player import Answer, Prompt
from arcadebench.contract.referee import ModelClient, RefereeContext

_LEAST_PICTURE_TOKENS = 16  # a picture that was dropped may leave a placeholder of a few
_NUMBER = "7394"
_ASK = "\n\nThis once, do not play. The picture shows a number. Reply with that number alone."


async def check_sight(
    client: ModelClient, context: RefereeContext, request: Prompt, answer: Answer, *, paused: bool
) -> None:
    """`answer` is to `request`. All are of full length, since a server may drop only a picture that does not fit."""
    tokens = context.player.traits.pricing.tokens
    if not (seeing := tokens(answer)[0]):
        context.tell("The server counts no tokens, so it cannot be checked that the model gets the picture.")
        return
    blind = tokens(await client.practise(replace(request, images=()), paused=paused))[0]
    if seeing - blind >= _LEAST_PICTURE_TOKENS:
        return
    shown = replace(request, prompt=request.prompt + _ASK, images=(_number_like(request.images[0]),))
    read = await client.practise(shown, paused=paused)
    if _NUMBER not in (read.text + (read.reasoning or "")).replace(",", ""):
        context.object_to(
            f"The server seems to drop the picture: it counts {seeing:,} tokens with it and {blind:,} without, and the "
            f"model cannot read a number in it. Use a model that can see. {context.player.traits.advice.cut_prompt}"
        )


def _number_like(screenshot: bytes) -> bytes:
    from PIL import Image, ImageDraw, ImageFont

    width, height = Image.open(io.BytesIO(screenshot)).size
    picture, file = Image.new("RGB", (width, height), "white"), io.BytesIO()
    ImageDraw.Draw(picture).text((width / 2, height / 2), _NUMBER, "black", ImageFont.load_default(width // 4), "mm")
    picture.save(file, "PNG")
    return file.getvalue()
