"""Text cleaning: contractions, misspellings, special characters, case and digits."""
