"""One module per `foldwise` command, each with a `run(args)`."""
