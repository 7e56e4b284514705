"""Prolific, from launch to payment."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from experiment.prolific.bonuses import Bonuses, list_bonuses, pay_bonuses, read_amounts
    from experiment.prolific.demographics import Imported, import_demographics
    from experiment.prolific.launch import (
        Draft,
        Status,
        create_draft,
        link_study,
        pause_study,
        publish_study,
        study_status,
    )
    from experiment.prolific.money import Charge
    from experiment.prolific.review import (
        approve_submissions,
        reconcile_study,
        write_reconciliation,
    )

__all__ = [
    "Bonuses",
    "Charge",
    "Draft",
    "Imported",
    "Status",
    "approve_submissions",
    "create_draft",
    "import_demographics",
    "link_study",
    "list_bonuses",
    "pause_study",
    "pay_bonuses",
    "publish_study",
    "read_amounts",
    "reconcile_study",
    "study_status",
    "write_reconciliation",
]

__getattr__ = exports(
    __name__,
    {
        "bonuses": "Bonuses list_bonuses pay_bonuses read_amounts",
        "demographics": "Imported import_demographics",
        "launch": "Draft Status create_draft link_study pause_study publish_study study_status",
        "money": "Charge",
        "review": "approve_submissions reconcile_study write_reconciliation",
    },
)
