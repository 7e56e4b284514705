"""Read ratings into one checked type, and apply the exclusion rules."""
