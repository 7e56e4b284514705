"""`delvelab judge`."""

from pathlib import Path

import click

from delvelab.cli import options
from delvelab.cli.console import done, quoted
from delvelab.errors import UserError
from delvelab.llm import options as llm_options
from delvelab.llm.settings import ModelSettings


@click.command(short_help="Have a model rate a study's texts, as people do.")
@click.argument("study", type=options.EXISTING)
@llm_options.model
@click.option(
    "--method",
    type=click.Choice(["choose", "likelihood", "reward"]),
    default="choose",
    show_default=True,
    help="Ask the model, compare the texts' probabilities, or run a reward model.",
)
@click.option("--base", metavar="MODEL", help="likelihood: the model before its tuning.")
@click.option("--out", required=True, type=options.FOLDER, help="Folder for the export.")
@click.option("--name", help="The model's name as a participant.  [default: its own]")
@click.option("--max-pairs", type=options.COUNT, help="Judge a random sample of the items.")
@click.option(
    "--points",
    type=click.IntRange(2, 7),
    help="A comparison's scale.  [default: the study's, or 2]",
)
@click.option("--question", help="choose: the question.  [default: the study's criteria]")
@click.option("--max-tokens", type=options.COUNT, help="choose: a server's longest reply.")
@click.option(
    "--words", type=options.EXISTING_FILE, help="With --base: focal words.  [default: the paper's]"
)
@llm_options.prompts
@llm_options.dry_run
@options.seed
@llm_options.settings
def judge(
    study: Path,
    spec: str,
    method: str,
    base: str | None,
    out: Path,
    name: str | None,
    max_pairs: int | None,
    points: int | None,
    question: str | None,
    max_tokens: int | None,
    words: Path | None,
    prompts_file: Path | None,
    dry_run: bool,
    seed: int,
    settings: ModelSettings,
) -> None:
    """Have a model rate the items of STUDY, and write an export that is marked as a model's.

    STUDY is a study folder, an export (for the very items that people rated) or a file of items.
    The prompts of choose are called system, choose and score.
    """
    from delvelab.files.outputs import Record
    from delvelab.judge.choose import CHOOSE_PROMPTS
    from delvelab.judge.judgment import estimate_judging, judge_pairs
    from delvelab.judge.output import print_judgment, save_judgment
    from delvelab.judge.pairs import read_pairs
    from delvelab.llm.estimates import print_estimates
    from delvelab.llm.prompts import read_prompts
    from delvelab.wordlists import read_words

    if method != "choose" and (question or prompts_file or max_tokens):
        raise UserError("--question, --prompts and --max-tokens go with --method choose.")
    if words and not base:
        raise UserError("--words goes with --method likelihood and --base.")
    prompts, focal_words = read_prompts(CHOOSE_PROMPTS, prompts_file), read_words(words)
    pairs = read_pairs(study, points=points, question=question, max_pairs=max_pairs, seed=seed)
    inputs = [*pairs.files, *filter(None, [prompts_file, words])]
    record = Record("judge", inputs, {"max_pairs": max_pairs, "seed": seed})
    # Saving would refuse this too, but only after the model's work.
    if (out / "items.csv").exists() and not (out / "judge.record.json").exists():
        raise UserError(f"{out} already holds a study or an export. Choose another folder.")
    if dry_run:
        print_estimates(
            estimate_judging(
                pairs,
                spec,
                method,
                base=base,
                settings=settings,
                prompts=prompts,
                max_tokens=max_tokens,
            )
        )
        return
    result = judge_pairs(
        pairs,
        spec,
        method,
        base=base,
        settings=settings,
        prompts=prompts,
        max_tokens=max_tokens,
        words=focal_words,
        name=name,
    )
    save_judgment(result, out, record)
    print_judgment(result)
    done(
        [out],
        f"delvelab analyze {quoted(out)} --out report, or beside people's ratings: "
        f"delvelab analyze EXPORT --judge {quoted(out)} --out report",
    )
