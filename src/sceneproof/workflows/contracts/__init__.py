"""Help with writing a contract: from a scene, from a brief, and what it leaves out."""
