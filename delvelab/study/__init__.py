"""A study's rules: its settings, items, trial plan, reading time and simulated choices."""
