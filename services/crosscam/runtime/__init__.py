"""The wiring that turns the plain classes of the other packages into a running system."""
