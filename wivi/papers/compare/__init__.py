"""Both papers' experiments, on any survey: what `wivi compare` runs."""
