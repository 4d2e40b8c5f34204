"""`wivi benchmark`: each part is a function from a `Bench` to rows of a table."""
