import math
import os
import signal
import subprocess
import sys
import threading
import time

import orjson
import pytest

from delvelab.errors import UserError
from delvelab.files.store import Store
from delvelab.llm import Choice, Decoding, Reply, Request, Settings, chat, open_model
from tests.llm.scripted import asked, echo, fails, says, serving


def questions(count, **options):
    return [Request(chat(f"q{n}"), **options) for n in range(count)]


def model(tmp_path, **settings):
    return open_model("openai:m", Settings(tmp_path / "store", **settings))


def test_requests_run_at_once_and_replies_keep_their_order(server, tmp_path):
    together = threading.Barrier(10, timeout=30)

    def answer(body):
        if asked(body) != "q0":
            together.wait()
        return echo(body)

    server.answer = answer
    replies = model(tmp_path).complete(questions(11))
    assert [reply.text for reply in replies] == [f"Re: q{n}" for n in range(11)]


def test_only_what_was_set_is_sent(server, tmp_path):
    model(tmp_path).complete(questions(1))
    model(tmp_path, send_seed=True).complete([Request("raw", Decoding(7, temperature=0))])
    assert server.seen[0] == {"model": "m", "messages": [{"role": "user", "content": "q0"}]}
    assert isinstance(server.seen[1].pop("seed"), int)
    assert server.seen[1] == {"model": "m", "prompt": "raw", "max_tokens": 7, "temperature": 0}


def test_nothing_is_paid_for_twice_but_a_variant_or_seed_is_a_new_request(server, tmp_path):
    first = model(tmp_path).complete(questions(3) * 2)
    assert model(tmp_path).complete(questions(3) * 2) == first
    assert len(server.seen) == 3
    estimate = model(tmp_path).estimate(questions(5))
    assert (estimate.requests, estimate.stored, estimate.reply_tokens) == (2, 3, 400)
    model(tmp_path).complete(questions(3, variant=1))
    model(tmp_path, seed=1).complete(questions(3))
    assert len(server.seen) == 9


@pytest.mark.parametrize(
    ("answer", "reason", "attempts", "is_stored"),
    [
        (says(None, refusal="No."), "refused", 1, True),
        (says("I'm sorry, but I can't assist with that."), "refused", 1, True),
        (says("As an AI language model, I cannot write this."), "refused", 1, True),
        (says("Half a", "length"), "cut_off", 1, True),
        (says("Half a", "content_filter"), "filtered", 1, True),
        (says(" \n"), "empty", 1, True),
        (says("<think>Hmm.</think>"), "empty", 1, True),
        (fails(400, "Too much.", "context_length_exceeded"), "too_long", 1, True),
        (fails(400, "Flagged.", "content_filter"), "filtered", 1, True),
        (fails(400, "Odd."), "rejected", 1, False),
        (fails(503, "Busy."), "gave_up", 3, False),
        (fails(429, "Slow down.", "rate_limit_exceeded"), "gave_up", 3, False),
        ((200, "<html>"), "gave_up", 1, False),
        ((200, {"choices": []}), "gave_up", 1, False),
        (says("Half a", "abort"), "gave_up", 1, False),
    ],
)
def test_failures_have_a_reason_and_no_text(server, tmp_path, answer, reason, attempts, is_stored):
    server.answer = lambda body: answer
    [reply] = model(tmp_path, retries=2).complete(questions(1))
    assert (reply.text, reply.reason, len(server.seen)) == (None, reason, attempts)
    server.answer = echo
    assert model(tmp_path).complete(questions(1))[0].text == (None if is_stored else "Re: q0")


@pytest.mark.parametrize(
    "text", ["I cannot help but notice a gap.", "Unfortunately, models cannot generate proofs."]
)
def test_ordinary_sentences_are_not_refusals(server, tmp_path, text):
    server.answer = lambda body: says(f"<think>Well.</think>\n{text}")
    assert model(tmp_path).complete(questions(1))[0].text == text


def test_content_in_chunks_is_joined_without_its_thoughts_and_stored(server, tmp_path):
    thoughts = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}
    chunks = [thoughts, {"type": "text", "text": "Ferns "}, {"type": "text", "text": "unfurl."}]
    server.answer = lambda body: says(chunks)
    assert [model(tmp_path).complete(questions(1))[0].text for _ in "12"] == ["Ferns unfurl."] * 2
    assert len(server.seen) == 1


@pytest.mark.parametrize("batch_api", [False, True])
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (says("", "length", reasoning_content="Hmm"), "--reasoning-effort"),
        (says("<think>Hmm", "length"), "--reasoning-effort"),
        (says("Half a", "odd"), "finish reason 'odd'"),
    ],
)
def test_a_run_that_pays_for_no_text_stops_early(server, tmp_path, answer, message, batch_api):
    server.answer = lambda body: answer
    with pytest.raises(UserError, match=message):
        model(tmp_path, batch_api=batch_api).complete(questions(500, may_be_cut=True))
    assert len(server.seen) == 5


def test_a_few_replies_lost_to_reasoning_stop_nothing_and_less_effort_asks_anew(server, tmp_path):
    def answer(body):
        is_lost = asked(body).endswith("0") and "reasoning_effort" not in body
        return says("", "length") if is_lost else echo(body)

    server.answer = answer
    assert sum(r.text is None for r in model(tmp_path).complete(questions(100))) == 10
    assert all(r.text for r in model(tmp_path, reasoning_effort="none").complete(questions(100)))


@pytest.mark.parametrize(
    ("words", "ignored"),
    [
        ("`temperature` is deprecated for this model.", "temperature"),
        ("invalid temperature: only 1 is allowed for this model", "temperature"),
        ("`temperature` and `top_p` cannot both be specified for this model.", "top_p"),
    ],
)
def test_only_the_parameter_that_is_turned_down_is_dropped(server, tmp_path, words, ignored):
    server.answer = lambda body: fails(400, words) if ignored in body else echo(body)
    [reply] = model(tmp_path).complete(questions(1, decoding=Decoding(9, None, 0.5, 0.9)))
    assert (reply.text, reply.ignored) == ("Re: q0", (ignored,))


def test_a_choice_has_probabilities_where_the_server_gives_them(server, tmp_path):
    status, body = says("Answer: B")
    shares = {" B": 0.5, "B": 0.1, " A": 0.2, " Both": 0.2}
    top = [{"token": token, "logprob": math.log(share)} for token, share in shares.items()]
    tokens = [{"token": "Answer:", "top_logprobs": []}, {"token": " B", "top_logprobs": top}]
    body["choices"][0]["logprobs"] = {"content": tokens}
    server.answer = lambda _: (status, body)
    choice = [Choice(chat("q"), answers=("A", "B"))]
    for _ in ("asked", "stored"):
        assert model(tmp_path).complete(choice)[0].probabilities == pytest.approx((0.25, 0.75))
    forbidden = fails(403, "You are not allowed to request logprobs from this model")
    server.answer = lambda body: forbidden if "logprobs" in body else says("Answer: A")
    [reply] = model(tmp_path, seed=1).complete(choice)
    assert (reply.text, reply.probabilities) == ("A", ())


def test_a_rate_limit_is_waited_out(server, tmp_path):
    server.answer = lambda body: echo(body) if len(server.seen) > 2 else fails(429, "Slow down.")
    assert model(tmp_path).complete(questions(1))[0].text == "Re: q0"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (fails(401, "Incorrect key: secret-key-0123456789"), "did not accept OPENAI_API_KEY"),
        (fails(429, "Pay, secret-key-0123456789", "insufficient_quota"), "no credit left"),
        (fails(404, "No such model."), "cannot run m"),
    ],
)
def test_hopeless_errors_stop_at_the_first_request(server, tmp_path, answer, message):
    server.answer = lambda body: answer
    with pytest.raises(UserError, match=message) as error:
        model(tmp_path).complete(questions(100))
    assert len(server.seen) == 1
    assert "secret" not in str(error.value)


def test_an_account_that_runs_dry_keeps_what_was_done(server, tmp_path):
    dry = fails(429, "No more.", "insufficient_quota")
    server.answer = lambda body: echo(body) if int(asked(body)[1:]) < 10 else dry
    with pytest.raises(UserError, match="no credit"):
        model(tmp_path, concurrency=1).complete(questions(50))
    assert len(server.seen) == 11
    assert model(tmp_path).estimate(questions(50)).stored == 10


def test_a_server_that_only_fails_is_not_asked_everything(server, tmp_path):
    server.answer = lambda body: fails(500, "Broken.")
    with pytest.raises(UserError, match="failed 20 requests in a row"):
        model(tmp_path, concurrency=2, retries=0).complete(questions(500))
    assert len(server.seen) < 30


def test_a_server_that_is_off_is_named_without_its_password(tmp_path, monkeypatch):
    with serving() as stopped:
        monkeypatch.setenv("OPENAI_BASE_URL", stopped.url.replace("//", "//me:hunter2@"))
    with pytest.raises(UserError, match=f"^{stopped.url} does not answer"):
        model(tmp_path, retries=0).complete(questions(3))


def test_rules_that_a_server_turns_down_are_reported_and_stored(server, tmp_path, capsys):
    def reasoning_model(body):
        if "max_tokens" in body:
            return fails(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        if "min_tokens" in body:
            return fails(400, "Unrecognized request argument supplied: min_tokens")
        return echo(body)

    server.answer = reasoning_model
    requests = questions(3, decoding=Decoding(200, 120, 0, no_repeat_ngram=4))
    for _ in ("asked", "stored"):
        opened = model(tmp_path)
        assert all(reply.text for reply in opened.complete(requests))
        assert opened.record()["decoding_rules_not_applied"] == ["min_tokens", "no_repeat_ngram"]
        assert "does not apply min_tokens, no_repeat_ngram" in capsys.readouterr().err
    assert [body.get("max_completion_tokens") for body in server.seen] == [None] + [200] * 4


@pytest.mark.parametrize(("tokens", "ignored"), [(5, ("min_tokens",)), (120, ())])
def test_a_minimum_that_is_ignored_in_silence_is_noticed(server, tmp_path, tokens, ignored):
    server.answer = lambda body: says("Text.", tokens=tokens)
    [reply] = model(tmp_path).complete(questions(1, decoding=Decoding(min_tokens=120)))
    assert reply.ignored == ignored


def test_ctrl_c_keeps_the_replies_in_flight_and_waits_for_no_stalled_one(server, tmp_path, cli):
    (tmp_path / "in.txt").write_text("".join(f"Text {n}.\n" for n in range(40)))
    args = ["generate", "abstracts", tmp_path / "in.txt", "--model", "openai:m"]
    args += ["--out", tmp_path / "out.jsonl", "--concurrency", "4"]

    ended = threading.Event()

    def interrupt(body):
        if asked(body).endswith("\nText 10."):
            os.kill(process.pid, signal.SIGINT)
            ended.wait(120)
        return echo(body)

    server.answer = interrupt
    process = subprocess.Popen(
        [sys.executable, "-m", "delvelab", *args],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert b"Traceback" not in process.communicate(timeout=100)[1]
    ended.set()
    assert process.returncode == 1
    assert not (tmp_path / "out.jsonl").exists()
    server.answer = echo
    cli(*args)
    assert (len(server.seen), len({asked(body) for body in server.seen})) == (81, 80)


def test_a_rate_limit_is_never_given_up_on_while_other_requests_pass(server, tmp_path):
    limited, passed = [], threading.Semaphore(0)

    def answer(body):
        if asked(body) == "q1" and len(limited) < 6:
            limited.append(body)
            for _ in range(2):  # The second shows that the client has had the first one's reply.
                passed.release()
            while len(server.seen) < 2 + 3 * len(limited):
                time.sleep(0.001)
            return fails(429, "Slow down.")
        if asked(body) != "q0" and len(limited) < 6:
            passed.acquire(timeout=10)
        return echo(body)

    server.answer = answer
    assert all(r.text for r in model(tmp_path, concurrency=2, retries=1).complete(questions(20)))
    assert len(limited) == 6


@pytest.mark.parametrize("path", ["", "/", "/chat/completions"])
def test_azures_addresses_keep_their_query(server, tmp_path, monkeypatch, path):
    base = f"{server.url.removesuffix('/v1')}/openai/deployments/m"
    monkeypatch.setenv("OPENAI_BASE_URL", f"{base}{path}?api-version=2024-10-21")
    assert model(tmp_path).complete(questions(1))[0].text == "Re: q0"
    expected = "/openai/deployments/m/chat/completions?api-version=2024-10-21"
    assert server.posted_to == [(expected, "secret-key-0123456789")]
    assert model(tmp_path).record()["server"] == base


def with_context(context, kept):
    """A server with two tokens for each word, which keeps only some of a prompt that overflows."""

    def answer(body):
        status, reply = says("Fine.")
        tokens = 2 * len(asked(body).split())
        reply["usage"]["prompt_tokens"] = tokens if tokens <= context else kept
        return status, reply

    return answer


@pytest.mark.parametrize(
    ("words", "context", "kept"),
    [(9000, 4096, 4096), (2060, 4096, 4096), (2060, 4096, 2050), (2000, 1500, 1500)],
)
def test_a_cut_prompt_fails_until_the_context_is_raised(server, tmp_path, words, context, kept):
    requests = [Request(chat("word " * words))]
    server.answer = with_context(context, kept)
    [reply] = model(tmp_path).complete(requests)
    assert (reply.text, reply.reason) == (None, "too_long")
    assert f"cut the prompt to {kept:,} tokens" in reply.detail
    server.answer = with_context(32768, 32768)
    assert model(tmp_path).complete(requests)[0].text == "Fine."


def test_a_whole_prompt_may_be_as_long_as_a_usual_context(server, tmp_path):
    server.answer = with_context(32768, 32768)
    requests = [Request(chat("word " * 2048))]
    assert [model(tmp_path).complete(requests)[0].text for _ in range(2)] == ["Fine."] * 2
    assert [body.get("max_tokens") for body in server.seen] == [None, 1]


def test_replies_stored_by_an_earlier_release_are_read_by_todays_rules(server, tmp_path):
    requests = [Choice(chat("q"), answers=("A", "B")), Request(chat("word " * 9000))]
    old = [Reply(None, "unreadable", "Text A\nText B\nAnswer: B"), Reply("Cut", prompt_tokens=4096)]
    keys = model(tmp_path)._keys(requests)
    Store(tmp_path / "store").put(dict(zip(keys, map(orjson.dumps, old), strict=True)))
    server.answer = with_context(32768, 32768)
    assert model(tmp_path).estimate(requests).requests == 1
    assert [reply.text for reply in model(tmp_path).complete(requests)] == ["B", "Fine."]
    assert len(server.seen) == 1
