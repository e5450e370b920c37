"""Sightings from all cameras in, people out."""
