import pytest

from delvelab.errors import UserError
from delvelab.experiment.prolific.review.submissions import Submission, read_submissions

HEADER = "Submission id,Participant id,Status,Time taken,Completion code,Age\n"
CLEAN = HEADER + "007,1e5,AWAITING REVIEW,1150,0042,31\nb,q,TIMED-OUT,,,CONSENT_REVOKED\n"


@pytest.fixture
def read(tmp_path):
    def read_(text, encoding="utf-8"):
        (tmp_path / "export.csv").write_text(text, encoding)
        return read_submissions(tmp_path / "export.csv")

    return read_


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace(",", ";").replace("1150", "1150,0"), "utf-16"),
        ("My study\n\n" + CLEAN.lower().replace("timed-out", "Timed out"), "utf-8-sig"),
        (CLEAN.replace("CONSENT_", "consent\u00a0"), "utf-8"),
        (CLEAN + CLEAN.splitlines()[1], "utf-8"),
    ],
)
def test_the_file_as_people_save_it(read, text, encoding):
    shown = {"status": "AWAITING REVIEW", "age": "31"}
    assert read(text, encoding) == [
        Submission("007", "1e5", "AWAITING REVIEW", "0042", 1150, False, shown),
        Submission("b", "q", "TIMED-OUT", withdrawn=True),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Participant id,Status\np,APPROVED\n", "no column named Submission id"),
        (HEADER + "a,p,PAID,1,,\n", "row 2: Status 'PAID' is not one of Prolific's"),
        (HEADER + "a,,APPROVED,1,,\n", "row 2: Participant id '' is not a Prolific id"),
        (HEADER + 'a,"p,99",APPROVED,1,,\n', "row 2: Participant id 'p,99' is not a Prolific id"),
        (HEADER + "a,p,APPROVED,long,,\n", "row 2: Time taken 'long' is not a number"),
        (HEADER + "a,p,APPROVED,,,\na,p,RETURNED,,,\n", "row 3: submission a is listed before"),
    ],
)
def test_a_bad_file_is_refused_by_row(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_only_ids_and_status_are_needed(read):
    assert read(HEADER) == []
    [only] = read("Submission id,Participant id,Status\na,p,APPROVED\n")
    assert (only.code, only.seconds) == ("", None)


def test_the_layout_of_2022(read):
    text = (
        "session_id,participant_id,status,started_datetime,time_taken,age,entered_code,Sex\n"
        "a,p,APPROVED,2022-01-03 08:00:00.2,431.250,50,XY1,DATA EXPIRED\n"
        "b,q,RETURNED,2022-01-03 08:05:00.2,,,,CONSENT REVOKED\n"
    )
    assert read(text) == [
        Submission("a", "p", "APPROVED", "XY1", 431.25, False, {"status": "APPROVED", "age": "50"}),
        Submission("b", "q", "RETURNED", withdrawn=True),
    ]


def test_the_mark_on_a_rejected_row_is_no_withdrawal(read):
    rows = "a,p,REJECTED,60,,CONSENT_REVOKED\nb,q,PROCESSING,60,,20\n"
    rejected, processing = read(HEADER + rows)
    assert (rejected.withdrawn, rejected.demographics) == (None, {"status": "REJECTED"})
    assert processing.status == "PROCESSING"
