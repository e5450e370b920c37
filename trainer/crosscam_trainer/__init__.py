"""Trains the detector, APDR and JCM, and exports them as bundles."""
