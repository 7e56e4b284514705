from .backups import backup_study as backup_study, restore_study as restore_study
from .checking import check_study as check_study
from .creation import init_study as init_study
from .exporting import Export as Export, export_study as export_study, write_export as write_export
from .simulation import simulate_study as simulate_study
from .web.app import create_app as create_app
