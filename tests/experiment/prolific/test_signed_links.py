import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from delvelab.experiment.prolific import create_draft
from delvelab.experiment.recruiters import signed_links
from delvelab.study.settings.recruiting import Prolific

IDS = {"PROLIFIC_PID": "p1", "STUDY_ID": "s1", "SESSION_ID": "x1"}


@pytest.fixture(scope="module")
def keys():
    return [rsa.generate_private_key(65537, 2048) for _ in range(2)]


@pytest.fixture
def signed(keys, prolific, public):
    """Make the query of an entry link, with these claims changed or, for None, left out."""
    signed_links._keys.cache_clear()
    published = jwt.algorithms.RSAAlgorithm.to_jwk(keys[0].public_key(), as_dict=True)
    prolific.keys.append(published | {"kid": "k", "alg": "RS256", "use": "sig"})

    def query(key=keys[0], kid="k", algorithm="RS256", age=0, **changes):
        now = int(time.time()) - age
        claims = {"iss": "https://www.prolific.com", "iat": now, "exp": now + 120, "sub": "x1"}
        claims |= {"aud": f"{public.url}/?STUDY_ID=s1", "prolific": IDS | {"workspace_id": "w"}}
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        return IDS | {"prolific_token": jwt.encode(claims, key, algorithm, {"kid": kid})}

    return query


def test_only_prolifics_own_fresh_link_is_signed(signed, keys, public, prolific):
    settings = Prolific(url=public.url, signed_links=True)
    for good in (signed(), signed(aud=public.url), signed(age=-10)):
        assert signed_links.is_signed(good, settings)
    assert len(prolific.exchanges) == 1
    bad = {
        "no token": IDS,
        "cut short": IDS | {"prolific_token": signed()["prolific_token"][:50]},
        "not ASCII": IDS | {"prolific_token": "é.é.é"},
        "expired": signed(age=200),
        "never expires": signed(exp=None),
        "another key": signed(key=keys[1]),
        "an unknown key": signed(kid="other"),
        "unsigned": signed(key=None, algorithm="none"),
        "another issuer": signed(iss="someone"),
        "another address": signed(aud=f"{public.url}/other/?STUDY_ID=s1"),
        "another session": signed(sub="x2"),
        "no ids": signed(prolific=None),
        **{f"edited {name}": signed() | {name: "other"} for name in IDS},
    }
    assert [name for name, query in bad.items() if signed_links.is_signed(query, settings)] == []


def test_the_study_asks_for_a_signature_at_first_entry_only(signed, serve, study, prolific):
    site = serve(prolific={"signed_links": True})
    create_draft(study)
    assert prolific.study["is_external_study_url_secure"] is True
    assert site.client.get("/", query_string=IDS).status_code == 400
    assert not site.people()
    address = site.client.get("/", query_string=signed()).location
    assert site.client.get("/", query_string=signed(age=900)).location == address
    assert address == f"/run/{site.people()[0].token}"


@pytest.mark.parametrize("trouble", [503, lambda: {"keys": []}])
def test_trouble_with_the_keys_gives_a_retry(signed, serve, prolific, trouble):
    site = serve(prolific={"signed_links": True})
    prolific.before["jwks.json"] = [trouble]
    assert site.client.get("/", query_string=signed()).status_code == 503
    signed_links._keys.cache_clear()
    assert site.client.get("/", query_string=signed()).status_code == 303
