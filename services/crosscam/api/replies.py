"""What the routes share."""

import msgspec
from fastapi import HTTPException, Response

from crosscam.store.settings import Settings
from crosscam_engines.vocabulary import Vocabulary


def reply(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def vocabulary_of(settings: Settings) -> Vocabulary:
    if not (vocabulary := settings.vocabulary):
        raise HTTPException(503, "the models are still loading")
    return vocabulary
