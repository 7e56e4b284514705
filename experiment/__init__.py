"""Run a paired-text study: make it, serve it, simulate it, and export its data."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from experiment.backups import backup_study, restore_study
    from experiment.checking import check_study
    from experiment.creation import init_study
    from experiment.exporting import Export, export_study, write_export
    from experiment.simulation import simulate_study
    from experiment.web.app import create_app

__all__ = [
    "Export",
    "backup_study",
    "check_study",
    "create_app",
    "export_study",
    "init_study",
    "restore_study",
    "simulate_study",
    "write_export",
]

__getattr__ = exports(
    __name__,
    {
        "backups": "backup_study restore_study",
        "checking": "check_study",
        "creation": "init_study",
        "exporting": "Export export_study write_export",
        "simulation": "simulate_study",
        "web.app": "create_app",
    },
)
