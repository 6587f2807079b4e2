sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: stays, check: still, select: /World/Crate, simulate: 0.2 s}
