"""A site: its cameras and alert rules, from site.yaml, a command line or the API."""
