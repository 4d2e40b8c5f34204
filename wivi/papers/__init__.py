"""The two methods as published, and their experiments. docs/papers.md maps the equations."""
