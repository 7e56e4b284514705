"""The `analyze`, `fit` and `power` commands."""
