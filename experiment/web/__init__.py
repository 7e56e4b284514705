"""The Flask app: participants' pages and the researcher's dashboard."""
