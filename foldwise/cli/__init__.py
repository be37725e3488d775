"""The command line: one module for each command, each with a `run(args)`."""
