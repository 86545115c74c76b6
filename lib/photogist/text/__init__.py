"""The text space: stored vectors mapped into CLIP's space, where photos can be compared with words."""
