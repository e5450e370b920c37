"""Finds and counts stored people, for the API and the shell alike."""
