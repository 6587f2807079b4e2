"""Help with writing a contract: from a good scene, from a brief, and by auditing what it omits."""
