"""`wivi doctor`: one set of checks for a bag and for a live robot."""
