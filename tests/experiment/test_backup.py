"""Backups, restoring, and moving between databases."""

import shutil
import zipfile

import pytest
import sqlalchemy as sa

from delvelab.experiment import backup_study, export_study, init_study, restore_study
from delvelab.experiment.runs.moderation import erase
from delvelab.experiment.storage.database import Database
from delvelab.experiment.storage.people import find_people, places_held, save_people, was_erased
from delvelab.experiment.storage.state import read_state, served_rules
from tests.experiment.sites import write_outputs


def assert_same(one, other):
    for table in ("ratings", "participants", "items", "prolific_ids"):
        assert getattr(one, table).equals(getattr(other, table))


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.zip"


@pytest.mark.usefixtures("either_database")
def test_a_live_backup_restores_to_the_same_data(cli, site, backup, tmp_path, monkeypatch):
    for number in range(3):
        site.participant(number).take_study(20, {"age": "44"})
    with site.database.writing() as connection:
        connection.execute(sa.text("UPDATE runs SET trials = '[]'"))
        cli("backup", site.folder, "--out", backup)
        connection.rollback()
    assert "already holds" in cli("restore", backup, site.folder, status=2).output

    monkeypatch.delenv("DATABASE_URL", raising=False)
    assert "3 runs" in cli("restore", backup, tmp_path / "back").output
    assert_same(export_study(tmp_path / "back"), site.export())


def test_a_backup_holds_every_file_of_a_study_of_systems(open_site, backup, tmp_path):
    folder = tmp_path / "systems"
    init_study(folder, texts=write_outputs(tmp_path / "outputs.csv", "abc", 30))
    for name in ("debrief.md", "warned.md", "preregistration.json"):
        (folder / name).write_text(f"About {name}")
    site = open_site(folder, arm=[{"name": "warned", "instructions": "warned.md"}, {"name": "not"}])
    site.participant(1).take_study(20)
    backup_study(folder, backup)
    restore_study(backup, back := tmp_path / "back")
    for path in folder.iterdir():
        assert "sqlite" in path.name or path.read_bytes() == (back / path.name).read_bytes()
    assert_same(export_study(back), site.export())
    assert export_study(back).preregistration == b"About preregistration.json"
    (restored := open_site(back)).participant(2).take_study(20)
    assert set(restored.export().participants.arm) == {"warned", "not"}


def test_a_damaged_backup_is_named(cli, site, backup, tmp_path):
    backup_study(site.folder, backup)
    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:2000])
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    for name in ("cut.zip", "other.zip"):
        message = cli("restore", tmp_path / name, tmp_path / "s", status=2).output
        assert "not a delvelab backup" in message


@pytest.mark.usefixtures("either_database")
@pytest.mark.parametrize("has_tombstone", [True, False])
def test_restoring_follows_the_live_study(cli, site, backup, tmp_path, monkeypatch, has_tombstone):
    for number in range(3):
        site.participant(number).take_study(20)
    backup_study(site.folder, backup)
    gone = site.people()[-1 if has_tombstone else 0]
    erase(site.database, gone.participant)
    with site.database.writing() as connection:
        leaver, stayer = find_people(connection)
        leaver.withdrawn = True
        save_people(connection, [leaver], served_rules(connection))
        if not has_tombstone:
            connection.execute(sa.text("DELETE FROM erased"))
    monkeypatch.delenv("DATABASE_URL", raising=False)
    live = [] if site.database.file else ["--live", site.database.name]

    back = tmp_path / "back"
    assert "Erasures (1 since" in cli("restore", backup, back, *live).output
    export = export_study(back)
    assert export.participants.participant.tolist() == [stayer.participant]
    assert export.details["withdrawn"] == 1
    with Database(back / "study.sqlite") as database, database.reading() as connection:
        assert len(find_people(connection)) == 2
        assert was_erased(connection, gone.external_id) or not has_tombstone
        assert (places_held(connection), read_state(connection, "restored_at")) == (1, None)


def test_restoring_says_where_it_cannot_know(cli, site, backup, tmp_path):
    backup_study(site.folder, backup)
    shutil.rmtree(site.folder)
    wrong = cli("restore", backup, tmp_path / "back", "--live", tmp_path / "typo", status=2)
    assert "no data in" in wrong.output
    assert "erased or who withdrew" in cli("restore", backup, tmp_path / "back").output
    with Database(tmp_path / "back/study.sqlite") as database, database.reading() as connection:
        assert read_state(connection, "restored_at")


def test_moving_to_postgresql_forgets_nobody(cli, site, open_site, postgres, backup, monkeypatch):
    folder, url = site.folder, postgres.emptied()
    site.participant(1).take_study(20)
    backup_study(folder, backup)
    site.participant(2).take_study(20)
    monkeypatch.setenv("DATABASE_URL", url)
    assert "newer data than the backup" in cli("restore", backup, folder, status=2).output
    monkeypatch.delenv("DATABASE_URL")
    backup_study(folder, backup)
    monkeypatch.setenv("DATABASE_URL", url)

    def interrupt(_, __, statement, *rest):
        if "INSERT INTO runs" in statement:
            raise KeyboardInterrupt

    sa.event.listen(sa.Engine, "before_cursor_execute", interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            restore_study(backup, folder)
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", interrupt)
    assert "Move them there" in cli("serve", folder, "--port", 0, status=2).output
    assert site.client.get("/health").status_code == 200

    assert "no longer used" in cli("restore", backup, folder).output
    assert site.client.get("/health").status_code == 503
    (moved := open_site()).participant(3).take_study(20)
    assert len(moved.export().ratings) == 60
    init_study(another := folder.with_name("another"))
    assert "holds another study" in cli("check", another, status=2).output

    monkeypatch.delenv("DATABASE_URL")
    out = ["--out", folder.with_name("out")]
    for command in (["export", *out], ["backup", *out], ["serve", "--port", 0], ["check"]):
        assert "Set DATABASE_URL" in cli(command[0], folder, *command[1:], status=2).output
