"""Tables of strings from files, however they were saved."""
