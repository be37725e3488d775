"""Tokens, sentences and word vectors."""
