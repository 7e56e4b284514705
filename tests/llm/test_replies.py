import pytest

from delvelab.llm import Choice, Reply, Request, chat, open_model
from delvelab.llm.replies import read_reply

CHAT = Request(chat("q"), may_be_cut=True)
FAMILIES = [
    "<think>Hmm.</think>\n\n{}",
    "Hmm.</think>{}",
    "<think></think><think>Hmm.</think>{}",
    "<seed:think>Hmm.</seed:think>{}",
    "<thought>Hmm.</thought>{}",
    "<reasoning>Hmm.</reasoning>{}",
    "[THINK]Hmm.[/THINK]{}",
    "◁think▷Hmm.◁/think▷{}",
    "<|channel>thought\nHmm.<channel|>{}",
    "<think>Hmm.</think>\n<answer>\n{}\n</answer>",
    "<|START_THINKING|>Hmm.<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>final<|message|>{}",
    "<|channel|>final<|message|>{}<|return|>",
    "analysisHmm.assistantfinal{}",
    "Here is my thought process:\nHmm.\nHere is my response:\n{}",
    "Here are my reasoning steps:\nHmm.\n[BEGIN FINAL RESPONSE]\n{}\n[END FINAL RESPONSE]",
]


@pytest.mark.parametrize("form", FAMILIES)
def test_thoughts_are_never_the_text(form):
    assert read_reply(CHAT, form.format("Moss grows."), "stop").text == "Moss grows."
    if form.find("Hmm.") > 0:
        cut = read_reply(CHAT, form.partition(".")[0], "length")
        assert (cut.text, cut.reason) == (None, "cut_off")


def test_thoughts_that_were_stored_as_text_are_dropped_without_asking_again():
    model = open_model("openai:m")
    old = Reply("[THINK]Hmm.[/THINK]Moss grows.")
    model.backend.run = lambda requests, save, advance: save(dict.fromkeys(requests, old))
    model.complete([CHAT])
    assert model.stored([CHAT]) == [Reply("Moss grows.")]


@pytest.mark.parametrize(
    "text",
    [
        "Models wrap their thoughts in <think> and </think> tags.",
        "analysis of variance shows an effect.",
        "The referee objected. Here is my response: no.",
    ],
)
def test_texts_that_only_resemble_thoughts_stay_whole(text):
    assert read_reply(CHAT, text, "stop").text == text


@pytest.mark.parametrize(
    ("finish", "reason"),
    [
        *((finish, None) for finish in ("stop", "end_turn", "eos_token", "STOP", "")),
        *((finish, "cut_off") for finish in ("length", "model_length", "MAX_TOKENS")),
        *((finish, "filtered") for finish in ("sensitive", "content_filter: RECITATION")),
        ("refusal", "refused"),
        ("insufficient_system_resource", "gave_up"),
        ("tool_calls", "unfinished"),
        ("something_new", "unfinished"),
    ],
)
def test_only_a_known_finish_reason_gives_a_text(finish, reason):
    reply = read_reply(Request(chat("q")), "Half a", finish)
    assert (reply.text, reply.reason) == (None if reason else "Half a", reason)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        *((text, "B") for text in ("B", "Answer: B", "**Answer:** [[B]]", "answer: Text B.")),
        ("A is vague, so:\n\nAnswer: B", "B"),
        ("Answer: B, as it is clear.", "B"),
        ("Answer: Option B: text B", "B"),
        ("<think>Answer: A</think>Answer: B", "B"),
        ("## Text A\nVague.\n\n**Text B**\nClear.\n\nAnswer: B", "B"),
        ("Text A\nVague.\nText B\nClear.\n### Answer:\n\nOption B", "B"),
        ("Text A\nVague.\nText B\nClear.", None),
        ("A good abstract is short.", None),
        ("Answer: A good abstract is short.", None),
        ("Answer: A or B", None),
        ("Answer: A, B", None),
        ("Answer: Both", None),
        ("Answer: C", None),
        ("The text says 'Answer: A'.\nAnswer: B", None),
    ],
)
def test_an_answer_is_read_only_where_there_is_no_doubt(text, answer):
    reply = read_reply(Choice(chat("q"), answers=("A", "B")), text, "stop")
    assert (reply.text, reply.reason) == (answer, None if answer else "unreadable")
