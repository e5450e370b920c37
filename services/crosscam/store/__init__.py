"""Redis: the stream of sightings, the index of people, and a private server to hold them."""
