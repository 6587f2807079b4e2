"""`sceneproof mcp`: the builder and the checker as an assistant's tools."""
