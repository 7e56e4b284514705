"""What an analysis concludes, as typed results from which the finding is written."""
