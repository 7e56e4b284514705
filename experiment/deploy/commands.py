"""`delvelab deploy`."""

from pathlib import Path

import click

from delvelab.cli import options
from delvelab.cli.console import done, print_notes, quoted


@click.command()
@click.argument("study", type=options.EXISTING_FOLDER)
@click.option("--domain", required=True, help="The study's public name, such as study.example.org.")
@click.option("--out", type=options.FOLDER, required=True, help="The folder to write.")
def deploy(study: Path, domain: str, out: Path) -> None:
    """Write a folder that puts the study online with one command."""
    from delvelab.experiment.deploy.package import write_deployment
    from delvelab.experiment.folder.check import advice_on
    from delvelab.experiment.folder.load import load_study

    domain = write_deployment(study, domain, out)
    print_notes(advice_on(load_study(study)))
    click.echo(
        "The folder holds the completion codes, so keep it private. No answers were copied. "
        "To carry them over, run "
        f"`delvelab backup {quoted(study)} --out {quoted(out / 'backup.zip')}`."
    )
    name = quoted(out.resolve().name)
    done(
        [out],
        f"point {domain} at a Debian or Ubuntu server (for a hosted platform, see README.md), then"
        f"\n  scp -r {quoted(out)} root@{domain}:\n  ssh root@{domain} sh {name}/install.sh",
    )
