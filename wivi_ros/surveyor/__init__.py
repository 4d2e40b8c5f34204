"""`surveyor`: the node around wivi.refresh."""
