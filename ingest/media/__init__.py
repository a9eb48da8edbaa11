"""Decoding video and images, and the pictures that are served from them."""
