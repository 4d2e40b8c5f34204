"""Measurements for the developers of WiVi. Run `python -m benchmarks --help` in the checkout."""
