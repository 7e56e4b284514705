import re

from delvelab.experiment.storage.records import IDLE_S
from tests.experiment.web.dashboard.forms import post, words


def test_a_test_run_leaves_the_export_and_can_return(admin):
    admin.participant(1).take_study(20)
    path = f"/admin/participants/{admin.people()[0].participant}/test"
    post(admin, path, test="yes")
    assert admin.export().ratings.empty
    assert set(admin.export("test").ratings.run) == {"test"}
    post(admin, path, test="no")
    assert len(admin.export().ratings) == 20


def test_erasing_leaves_no_trace_on_disk(admin):
    admin.participant(4711).take_study(20, {"first_languages": "Ladino"})
    admin.participant(2).take_study(20)
    [name] = re.findall(
        "<code>(.*?)</code>", post(admin, "/admin/participants", wanted="sim4711").text
    )
    assert "is erased" in post(admin, f"/admin/participants/{name}/erase").text
    on_disk = b"".join(path.read_bytes() for path in admin.folder.iterdir())
    assert b"sim2" in on_disk
    assert not re.search(b"sim4711|Ladino|" + name.encode(), on_disk)


def test_the_erase_page_says_what_remains(either_database, admin):
    admin.participant(1).begin()
    page = words(admin.client.get(f"/admin/participants/{admin.people()[0].participant}/erase"))
    assert "in backups, exports" in page
    assert ("PostgreSQL's files" in page) == (admin.database.file is None)
    assert (
        "no participant p0"
        in admin.client.get("/admin/participants/p0", follow_redirects=True).text
    )


def test_search_finds_a_person_by_whatever_they_would_send(either_database, admin):
    person = "5f3c9a0b7d2e4f6a8b1c3d5e"
    link = f"/?PROLIFIC_PID={person}&STUDY_ID=s&SESSION_ID=x1"
    address = admin.client.get(link).location
    admin.participant(2).begin()
    name = admin.people()[0].participant

    def found(wanted):
        return re.findall(
            "<code>(.*?)</code>", post(admin, "/admin/participants", wanted=wanted).text
        )

    for wanted in (
        f"https://study.example.org{address}/?utm=mail#top",
        f"https://study.example.org{link}",
        f" {person.upper()}@email.prolific.com ",
        f"Hi, my id is {person}.",
        name.upper(),
        address.lower(),
    ):
        assert found(wanted) == [name], wanted
    assert found("%") == found("/") == found("_" * 24) == []


def test_the_list_says_where_people_stopped_and_why_they_are_excluded(open_site, password):
    site = open_site(exclusions={"max_fast": 15})
    for number, manner in enumerate(["careful", "inattentive", "rushing"]):
        site.participant(number, manner).take_study(20)
    quitter = site.participant(3)
    quitter.begin()
    quitter.answer(3)
    site.clock.now += IDLE_S + 1
    post(site, "/admin/login", password=password)
    page = words(site.client.get("/admin/participants"))
    assert "Dropped out at trial 4 of 20 Excluded: answered too few trials (3, where 10" in page
    assert "Excluded: no rating that was slow enough" in page
    assert re.search(r"Excluded: failed an attention check \(at trial \d+ and \d+\)", page)
    assert page.count("Usable") == 1
