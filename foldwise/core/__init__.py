"""What every other part builds on: datasets, stored files and errors."""
