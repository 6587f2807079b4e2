"""The ends of pipes, ducts and trays, and the joints that they make."""
