"""Judging a study of five systems, beside plain scripts on transformers and the OpenAI SDK.

The reward model is SmolLM2-135M with an untrained head: its scores mean nothing, but its time does.
"""

import time

from benchmarks.harness import Timing, delvelab, python
from delvelab.study.output_files import read_outputs
from delvelab.tables import write_csv
from tests.llm.scripted import says, serving

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SYSTEMS = 5
PROMPTS = {"local": 2, "server": 50}
CHARS = 600
BATCH = 8
LATENCY_S = 0.2
PEER_REQUESTS = 20

# Both sides' times leave out imports and reading the study, and include loading the weights.
SETUP = """
from delvelab.judge import CHOOSE_PROMPTS, judge_pairs, read_pairs
from delvelab.judge.choose import choose_requests
pairs = read_pairs({study!r})
chats = [[m._asdict() for m in r.prompt] for r in choose_requests(pairs, CHOOSE_PROMPTS, None)]
texts = [(item.prompt, text) for item in pairs.items for text in (item.text_a, item.text_b)]
"""
LOCAL_IMPORTS = """
import torch, transformers
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer
torch.set_grad_enabled(False)
"""
PLAIN = """
tokenizer = AutoTokenizer.from_pretrained({name!r}, padding_side={side!r})
network = {loader}.from_pretrained({name!r}, dtype="float32")
rows = {rows}
for start in range(0, len(rows), {batch}):
    inputs = tokenizer(rows[start : start + {batch}], return_tensors="pt", padding=True)
    {work}
"""
PLAIN_BY_METHOD = {
    "likelihood": {
        "rows": r"[f'{prompt}\n\n{text}' for prompt, text in texts]",
        "work": "network(**inputs).logits[:, :-1].log_softmax(2)"
        ".gather(2, inputs.input_ids[:, 1:, None])",
    },
    "reward": {
        "rows": "tokenizer.apply_chat_template([[dict(role='user', content=prompt), "
        "dict(role='assistant', content=text)] for prompt, text in texts], tokenize=False)",
        "work": "network(**inputs).logits",
        "loader": "AutoModelForSequenceClassification",
    },
    "choose": {
        "rows": "tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)",
        "work": "network(**inputs, logits_to_keep=1).logits.softmax(2)",
        "side": "left",
    },
}
ASKING = f"""
for chat in chats[:{PEER_REQUESTS}]:
    client.chat.completions.create(model="m", messages=chat)
"""


def run(bench):
    table = read_outputs(bench.reference / "alpaca-eval" / "outputs.jsonl.gz").table
    table = table[table["system"].isin(table["system"].unique()[:SYSTEMS])]
    sets = table["item_set"].drop_duplicates().sample(frac=1, random_state=11)
    studies = {}
    for name, count in PROMPTS.items():
        studies[name] = bench.scratch / name
        studies[name].mkdir()
        (studies[name] / "items.csv").write_text("item,role,text_a,text_b\n")
        some = table[table["item_set"].isin(sets[:count])]
        write_csv(some.assign(text=some["text"].str[:CHARS]), studies[name] / "outputs.csv")
    local(bench, studies["local"])
    server(bench, studies["server"])


def local(bench, study):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    reward = str(bench.scratch / "reward")
    AutoModelForSequenceClassification.from_pretrained(MODEL, num_labels=1).save_pretrained(reward)
    AutoTokenizer.from_pretrained(MODEL).save_pretrained(reward)
    setup = SETUP.format(study=str(study)) + LOCAL_IMPORTS
    for method, parts in PLAIN_BY_METHOD.items():
        name = reward if method == "reward" else MODEL
        parts = {"loader": "AutoModelForCausalLM", "side": "right"} | parts
        job = f"{method}, {SYSTEMS} systems on {PROMPTS['local']} prompts"
        plain = python(setup, PLAIN.format(name=name, batch=BATCH, **parts))
        bench.row(job, f"transformers, batches of {BATCH}", plain)
        ours = python(setup, f"judge_pairs(pairs, {f'hf:{name}'!r}, {method!r})")
        bench.row(job, "delvelab function", ours, plain)


def server(bench, study):
    def slowly(body):
        time.sleep(LATENCY_S)
        return says("Answer: Option A")

    with serving() as scripted:
        scripted.answer = slowly
        env = {"OPENAI_BASE_URL": scripted.url, "OPENAI_API_KEY": "none"}
        out = bench.scratch / "judged"
        ours = delvelab("judge", study, "--model", "openai:m", "--out", out, env=env)
        requests = len(scripted.seen)
        setup = SETUP.format(study=str(study)) + "import openai\nclient = openai.OpenAI()"
        few = python(setup, ASKING, env=env)
    plain = Timing(few.seconds * requests / PEER_REQUESTS, few.megabytes, "")
    job = f"choose, {requests:,} requests to a {LATENCY_S * 1000:.0f} ms server"
    bench.row(job, f"openai SDK, one at a time, scaled from {PEER_REQUESTS}", plain)
    bench.row(job, "delvelab command", ours, plain)
    beside_people(bench, study / "outputs.csv", out)


def beside_people(bench, outputs, judged):
    """What a judge and a word list add to the time of `analyze`."""
    study = bench.scratch / "rated"
    delvelab("init", study, "--texts", outputs)
    for people in 100, 1_000:
        export, job = bench.scratch / f"export-{people}", f"{people:,} simulated participants"
        delvelab("simulate", study, "--participants", people, "--out", export)
        for options in [], ["--judge", judged], ["--words", "focal"]:
            timing = delvelab("analyze", export, *options, "--out", bench.scratch / "analysed")
            bench.row(job, " ".join(["delvelab analyze", *options[:1]]), timing)
