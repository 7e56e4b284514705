"""Timings beside peers. Run them with `make bench`, or `python -m benchmarks NAME...`."""
