"""One module a command, named after it, with a function `command`.

A command imports what it needs inside that function, which keeps `wivi --help` quick.
"""
