"""The three networks in torch. `forward` is what gets exported: uint8 RGB batches in, one array out."""
