"""One camera: frames in, tracked boxes and sightings out."""
