sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: stays, check: stable, select: /World/Crate, seconds: 0.3}
