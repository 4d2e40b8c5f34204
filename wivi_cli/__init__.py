"""The `wivi` command."""
