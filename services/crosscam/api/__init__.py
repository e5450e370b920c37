"""The HTTP interface of `serve`."""
