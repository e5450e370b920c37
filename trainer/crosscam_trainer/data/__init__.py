"""Readers for public data sets, and augmentation."""
