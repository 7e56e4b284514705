import pytest

from delvelab.experiment.prolific import create_draft, publish_study
from delvelab.experiment.storage.history import add_entry
from delvelab.experiment.storage.schema import looks
from delvelab.experiment.storage.state import write_state
from tests.experiment.sites import configure

INDIA = {"countries": ["india"], "fluent_languages": ["English"], "not_in_studies": ["65ab12"]}


def test_the_draft_follows_study_toml_before_the_study_was_ever_served(
    cli, study, prolific, public
):
    wanted = INDIA | {"places": 200, "minutes": 25, "description": "A <b> & B\n\nThanks."}
    configure(study, prolific=wanted, devices=["desktop"])
    said = cli("prolific", "create", study, "--project", "p1").output
    draft = prolific.study
    assert draft["external_study_url"] == (
        f"{public.url}/?PROLIFIC_PID={{{{%PROLIFIC_PID%}}}}&STUDY_ID={{{{%STUDY_ID%}}}}"
        "&SESSION_ID={{%SESSION_ID%}}"
    )
    assert (draft["reward"], draft["total_available_places"]) == (625, 200)
    assert (draft["status"], draft["project"]) == ("UNPUBLISHED", "p1")
    assert draft["device_compatibility"] == ["desktop"]
    assert draft["description"] == "<p>A &lt;b&gt; &amp; B</p><p>Thanks.</p>"
    assert {f["filter_id"]: f["selected_values"] for f in draft["filters"]} == {
        "current-country-of-residence": ["102"],
        "fluent-languages": ["19"],
        "previous_studies_blocklist": ["65ab12"],
    }
    codes = [
        (c["code"], c["code_type"], c["actions"][0]["action"]) for c in draft["completion_codes"]
    ]
    assert codes == [
        ("DONE42", "COMPLETED", "MANUALLY_REVIEW"),
        ("NOPE42", "NO_CONSENT", "REQUEST_RETURN"),
        ("PHONE42", "INCOMPATIBLE_DEVICE", "REQUEST_RETURN"),
        ("FULL42", "OTHER", "REQUEST_RETURN"),
    ]
    assert "1,250.00 USD to 200 people, 1,750.00 USD in total" in said
    assert "1,200 people pass its filters" in said


@pytest.mark.parametrize(("pay", "minutes", "reward"), [(8.3, 60, "8.30"), (10, 5, "0.84")])
def test_the_reward_is_never_below_the_hourly_pay(cli, study, monkeypatch, pay, minutes, reward):
    monkeypatch.delenv("PROLIFIC_API_TOKEN")
    chosen = {"hourly_pay": pay, "minutes": minutes, "url": "https://study.invalid/a/"}
    configure(study, prolific=chosen | INDIA)
    said = cli("prolific", "create", study, "--dry-run").output
    assert f"reward: {reward}\n" in said
    assert "https://study.invalid/a/?PROLIFIC_PID=" in said
    assert "NOPE42 (request return)" in said and "countries: india" in said


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prolific": {"countries": ["Indai"]}}, "has no choice 'Indai' (it has India)"),
        ({"prolific": {"url": ""}}, "prolific.url must be"),
        ({"prolific": {"url": "https://study.invalid/?a=1"}}, "prolific.url must be"),
        ({"prolific": {"not_in_studies": ["my pilot"]}}, "'my pilot' is not the id"),
        ({"prolific": {"hourly_pay": 2}}, "reward: The hourly reward is below the minimum."),
        ({"max_participants": 5}, "max_participants is 5, so some who take one of the 10 places"),
        ({"recruitment": "open"}, 'recruitment must be "prolific"'),
    ],
)
def test_bad_settings_make_no_draft(cli, study, prolific, changes, message):
    configure(study, **changes)
    assert message in cli("prolific", "create", study, status=2).output
    assert not prolific.studies


def test_a_real_study_needs_https(cli, study):
    assert "prolific.url must be" in cli("prolific", "create", study, "--dry-run", status=2).output


def test_creating_again_updates_the_draft_and_keeps_filters_added_on_the_website(study, prolific):
    configure(study, prolific=INDIA)
    create_draft(study)
    age = {"filter_id": "age", "selected_range": {"lower": 21}}
    prolific.study["filters"].append(age)
    configure(study, prolific={name: [] for name in INDIA} | {"places": 30})
    assert not create_draft(study).is_new
    assert (prolific.study["total_available_places"], prolific.study["filters"]) == (30, [age])
    prolific.studies.clear()
    assert create_draft(study).is_new


def test_a_lost_reply_makes_no_second_draft(cli, study, prolific):
    prolific.after["POST /studies/"] = [502]
    assert "no second draft" in cli("prolific", "create", study, status=2).output
    assert create_draft(study).id == prolific.study["id"]


def test_publish_pause_resume_and_add_places(cli, study, serve, prolific):
    serve(prolific=INDIA)
    create_draft(study)
    for answer in ("n\n", "\n", ""):
        said = cli("prolific", "publish", study, input=answer, status=1).output
        assert "50.00 USD to 10 people, 70.00 USD in total" in said
    assert publish_study(study, lambda charge: False) == prolific.study["status"] == "UNPUBLISHED"
    prolific.after["/transition/"] = [503]
    assert "is active" in cli("prolific", "publish", study, input="y\n").output
    assert "raise prolific.places" in cli("prolific", "publish", study, status=2).output
    assert "already active" in cli("prolific", "create", study, status=2).output

    for _ in range(2):
        cli("prolific", "pause", study)
        assert prolific.study["status"] == "PAUSED"
    prolific.submit(0)
    assert "45.00 USD to 9 people" in cli("prolific", "publish", study, "--yes").output
    assert prolific.study["status"] == "ACTIVE"

    prolific.study["status"] = "COMPLETED"
    assert "cannot be paused" in cli("prolific", "pause", study, status=2).output
    configure(study, prolific={"places": 14})
    said = cli("prolific", "publish", study, "--yes").output
    assert "Adding places: 20.00 USD to 4 people" in said
    assert (prolific.study["status"], prolific.study["total_available_places"]) == ("ACTIVE", 14)


def test_publish_waits_until_participants_could_take_the_study(cli, study, serve, prolific):
    def refusal():
        return cli("prolific", "publish", study, "--yes", status=2).output

    assert "has no study on Prolific yet" in (serve() and refusal())
    create_draft(study)
    configure(study, codes={"completed": "OTHER"}, prolific={"hourly_pay": 18})
    assert "differ in: completion codes, reward" in (said := refusal())
    assert "Restart the server" in said
    site = serve()
    create_draft(study)
    with site.database.writing() as connection:
        write_state(connection, entry="paused")
    site.app.secret_key = "that of another database"
    assert "Entry is paused" in (said := refusal())
    assert "does not serve this study (status 404)" in said
    assert prolific.study["status"] == "UNPUBLISHED"


@pytest.mark.parametrize(
    ("place", "actions", "as_draft", "once_published"),
    [
        (1, ["AUTOMATICALLY_APPROVE"], False, False),
        (0, ["REQUEST_RETURN"], False, False),
        (3, ["MANUALLY_REVIEW"], False, True),
        (0, ["AUTOMATICALLY_APPROVE"], False, True),
        (0, ["MANUALLY_REVIEW", "ADD_TO_PARTICIPANT_GROUP"], True, True),
    ],
)
def test_publish_checks_what_each_code_does(
    cli, study, prolific, place, actions, as_draft, once_published
):
    create_draft(study)
    code = prolific.study["completion_codes"][place]
    details = {"return_reason": "Sorry.", "participant_group": "g1"}
    code["actions"] = [{"action": action, **details} for action in actions]
    for state, passes in (("UNPUBLISHED", as_draft), ("PAUSED", once_published)):
        prolific.study["status"] = state
        ended = cli("prolific", "publish", study, "--yes", "--no-visit", status=0 if passes else 2)
        assert prolific.study["status"] == ("ACTIVE" if passes else state)
        assert (
            passes or f"({code['code']}) is {actions[0].lower().replace('_', ' ')}" in ended.output
        )


def test_the_quote_is_the_studys_own_cost(study, prolific):
    prolific.tax = 0.08
    assert create_draft(study).charge.total == 5000 + 2000 + 400


def test_a_study_without_the_code_for_no_place_can_be_published(cli, study, serve, prolific):
    serve(codes={"no_place": ""})
    create_draft(study)
    cli("prolific", "publish", study, "--yes")
    assert len(prolific.study["completion_codes"]) == 3


def test_a_study_that_is_not_up_is_published_only_on_request(cli, study, prolific, public):
    create_draft(study)
    public.close()
    assert "cannot be reached" in cli("prolific", "publish", study, "--yes", status=2).output
    cli("prolific", "publish", study, "--yes", "--no-visit")
    assert prolific.study["status"] == "ACTIVE"


def test_link_takes_only_a_study_with_our_code(cli, study, prolific):
    made = create_draft(study).id
    (study / "study.sqlite").unlink()
    assert "404" in cli("prolific", "link", study, "65ab12", status=2).output
    assert "not a study's id" in cli("prolific", "link", study, "../users/me", status=2).output
    configure(study, codes={"completed": "OTHER"})
    assert "another study" in cli("prolific", "link", study, made, status=2).output
    configure(study, codes={"completed": "DONE42"})
    cli("prolific", "link", study, made)
    assert made in cli("prolific", "status", study).output


def test_status_shows_both_sides(cli, ended):
    said = " ".join(cli("prolific", "status", ended).output.split())
    for line in ("Awaiting review 6", "Finished, by our records 7", "Spent on rewards 7.00 USD"):
        assert line in said


def test_a_study_with_looks_opens_one_steps_places_at_a_time(cli, study, serve, prolific):
    site = serve(looks=3, max_participants=10)
    del site.app.extensions["steerer"]
    create_draft(study)
    assert "to 4 people" in cli("prolific", "publish", study, "--yes").output
    for number in range(3):
        site.participant(number).take_study(20)
        prolific.submit(number)
    assert "when they are filled" in cli("prolific", "publish", study, status=2).output

    # This one submits without having finished, and is made up for.
    prolific.submit(3)
    assert "to 1 person" in cli("prolific", "publish", study, "--yes").output
    site.participant(4).take_study(20)
    prolific.submit(4)
    assert "to 3 people" in cli("prolific", "publish", study, "--yes").output
    assert prolific.study["total_available_places"] == 8

    with site.database.writing() as connection:
        add_entry(connection, looks, step=2, is_clear=True, subject="")
    assert "closed at look 2 of 3" in cli("prolific", "publish", study, status=2).output
    configure(study, prolific={"places": 9})
    assert "the same as max_participants" in cli("prolific", "publish", study, status=2).output
