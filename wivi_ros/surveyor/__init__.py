"""`surveyor`: the node around wivi.surveyor."""
