"""The visual structure of a topic: base kernels, their learned combination, and the projection onto the disk."""
