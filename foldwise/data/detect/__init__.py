"""What `foldwise add` works out from a competition's files."""
