"""Prolific's secure URL: an entry link carries a token that only Prolific can have signed."""

import functools
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from delvelab.study.recruiting import Prolific

if TYPE_CHECKING:
    import jwt


def is_signed(query: Mapping[str, str], settings: Prolific) -> bool:
    import jwt

    token = query.get("prolific_token", "")
    address = os.environ.get("PROLIFIC_JWKS_URL", "https://api.prolific.com/.well-known/study/jwks.json")
    try:
        key = _keys(address).get_signing_key_from_jwt(token)
        claims = jwt.decode(token, key, ["RS256"], audience=settings.url)
    except jwt.PyJWKClientConnectionError:
        raise
    except jwt.PyJWTError:
        return False
    return bool(claims.get("sub") == query.get("SESSION_ID"))


@functools.cache
def _keys(address: str) -> "jwt.PyJWKClient":
    import jwt

    return jwt.PyJWKClient(address, timeout=5)
