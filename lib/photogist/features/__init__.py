"""Feature extraction: the learned embedding and the handcrafted features of an image."""
