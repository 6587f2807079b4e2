"""The compiled part of the renderer: arrays in, pixels out."""
