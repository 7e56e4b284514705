from .counting import count as count
from .counts import Counts as Counts, read_counts as read_counts
from .download import fetch_files as fetch_files
from .eutils import Fetched as Fetched, fetch_query as fetch_query
from .ingesting import Ingested as Ingested, ingest as ingest
from .plots import plot_compare as plot_compare, plot_trend as plot_trend
from .rates import compare as compare, trend as trend
from .sampling import sample as sample
from .store import Accounts as Accounts
