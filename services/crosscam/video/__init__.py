"""Where frames come from, and what time they carry."""
