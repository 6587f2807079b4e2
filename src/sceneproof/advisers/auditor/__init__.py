"""What nobody declared. It asks questions, and decides nothing."""
