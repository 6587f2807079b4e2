"""Rules that point at likely trouble with no contract at all, and the objects that they see."""
