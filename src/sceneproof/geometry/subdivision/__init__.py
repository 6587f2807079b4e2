"""Catmull-Clark, Loop and bilinear limit surfaces, by the rules that OpenSubdiv applies to USD."""
