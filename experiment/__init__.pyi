from .backup import backup_study as backup_study, restore_study as restore_study
from .export import Export as Export, export_study as export_study, write_export as write_export
from .folder.check import check_study as check_study
from .folder.init import init_study as init_study
from .preregistration.documents import preregister_study as preregister_study
from .runs.panel import invite_raters as invite_raters
from .simulation.study import simulate_study as simulate_study
from .web.app import create_app as create_app
