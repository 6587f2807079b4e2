"""From a brief to a proposed contract. The model proposes; this code decides what stands."""
