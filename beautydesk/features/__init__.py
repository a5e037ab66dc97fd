"""Extract feature vectors from an aligned face: SigLIP, and the papers' features."""
