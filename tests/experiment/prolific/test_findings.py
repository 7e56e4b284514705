"""The rules alone, on runs made by hand."""

import pytest
from hypothesis import given, strategies as st

from delvelab.experiment.prolific.review.findings import reconcile
from delvelab.experiment.prolific.review.submissions import STATUSES, Submission
from delvelab.experiment.storage.records import Person, Run
from delvelab.study.settings import StudySettings
from delvelab.study.trials import Response, Trial

WAITING = "AWAITING REVIEW"


def settings(minutes=20):
    codes = {"completed": "DONE", "no_consent": "NO", "incompatible_device": "PHONE"}
    return StudySettings(codes=codes | {"no_place": "FULL"}, prolific={"minutes": minutes})


def run(n=0, page="completed", attention=0, language=0, kind="real", listed=None, **values):
    roles = ["attention"] * attention + ["language"] * language
    failed = [Trial(1, 1, role, "a", 900, "ab", [Response("", "compare", 1)], 1) for role in roles]
    ids = {"study_id": "s", "session_id": f"x{n}"}
    own = Run(n, 1, "", 0, 0, page=page, trials=failed, **ids | values)
    return Person(own, n, "t", f"r{n}", kind, 0, f"p{n}", listed=listed)


def submission(n=0, status=WAITING, code="DONE", seconds=900):
    return Submission(f"x{n}", f"p{n}", status, code, seconds)


def verdicts(submissions, runs, minutes=20):
    table = reconcile(submissions, runs, settings(minutes))
    return list(zip(table["finding"], table["action"], strict=True))


@pytest.mark.parametrize(
    ("listed", "ours", "verdict"),
    [
        (submission(code=" done"), run(), ("complete", "approve")),
        (submission(), run(kind="test"), ("complete", "approve")),
        (submission(code=""), run(page="questionnaire"), ("complete, without the code", "approve")),
        (submission(status="ACTIVE"), run(), ("complete, not yet submitted", "wait")),
        (submission(status="PROCESSING"), run(), ("being processed by Prolific", "wait")),
        (submission(status="PROCESSING"), None, ("being processed by Prolific", "wait")),
        (submission(code="FULL"), None, ("found no place", "ask to return")),
        (submission(status="RESERVED"), None, ("under way", "wait")),
        (submission(status="TIMED-OUT"), run(page="trials"), ("timed-out, unfinished", "none")),
        (submission(status="REJECTED"), run(attention=1), ("rejected without grounds", "check")),
        (submission(status="REJECTED"), run(attention=2), ("rejected", "none")),
        (submission(status="APPROVED"), None, ("paid, with no data", "none")),
        (submission(status="SCREENED OUT"), run(), ("complete but screened out", "check")),
        (submission(code="PHONE"), None, ("wrong device", "ask to return")),
        (submission(code=""), run(page="declined"), ("refused consent", "ask to return")),
        (submission(), run(page="trials", answered=3), ("a code with part of the data", "check")),
    ],
)
def test_findings(listed, ours, verdict):
    assert verdicts([listed], [ours] if ours else []) == [verdict]


@given(
    st.sampled_from(STATUSES),
    st.sampled_from(["consent", "declined", "trials", "questionnaire", "completed"]),
    st.sampled_from(["DONE", "NO", "PHONE", ""]),
    st.integers(0, 3),
)
def test_only_finished_work_that_is_unpaid_is_approved(status, page, code, attention):
    [(_, action)] = verdicts([submission(0, status, code)], [run(0, page, attention)])
    is_due = page in ("questionnaire", "completed") and status in (WAITING, "TIMED-OUT")
    assert (action == "approve") == (is_due and attention < 2)


@pytest.mark.parametrize(
    ("minutes", "attention", "action"),
    [(5, 1, "approve"), (5, 2, "may reject"), (4, 1, "may reject"), (4, 0, "approve")],
)
def test_failed_language_items_and_fast_pages_are_no_ground(minutes, attention, action):
    assert verdicts([submission()], [run(attention=attention, language=2)], minutes)[0][1] == action


@pytest.mark.parametrize(("seconds", "action"), [(549, "may reject"), (550, "approve")])
def test_three_sd_below_the_mean_of_finishers(seconds, action):
    # With 549 the mean is 891.44 and the sd 114.04, which puts the limit at 549.3.
    times = [800, 1000] * 20 + [seconds]
    listed = [submission(n, seconds=taken) for n, taken in enumerate(times)]
    listed.append(submission(99, code="NO", seconds=5))
    actions = [found for _, found in verdicts(listed, [run(n) for n in range(len(times))])]
    assert actions == ["approve"] * 40 + [action, "ask to return"]


def test_runs_are_matched_by_person_and_study():
    listed = [submission(0), submission(1), submission(2)]
    earlier = run(2, study_id="pilot", session_id="old", listed=False)
    ours = [run(0), run(1, session_id="edited"), earlier, run(3, listed=False), run(4, kind="test")]
    ours += [run(5), run(6, listed=True)]
    assert verdicts(listed, ours) == [
        ("complete", "approve"),
        ("complete", "approve"),
        ("took part under another submission", "check"),
        ("unknown to Prolific, with another study id", "check"),
        ("unknown to Prolific", "check"),
        ("newer than this list", "wait"),
        ("on another list", "none"),
    ]
