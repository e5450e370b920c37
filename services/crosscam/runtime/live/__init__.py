"""The wiring of `serve`: plain classes with their threads, and the Ray Serve application that holds them."""
