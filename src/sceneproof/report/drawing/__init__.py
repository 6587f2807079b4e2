"""Findings as pictures, plots and USD markers. World frame, metres, seconds."""
