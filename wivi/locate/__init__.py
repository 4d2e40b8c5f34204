"""From one observation to one estimate."""
