"""`wivi demo`: from a map to live poses, in the simulated building."""
