"""One migration for each format of the database, run by Alembic."""
