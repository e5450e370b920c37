"""Attribute filters, the rules made of them, and where their alerts go."""
