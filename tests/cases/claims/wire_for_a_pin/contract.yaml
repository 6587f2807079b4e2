sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: big-end, check: attached, select: /World/Rod, target: /World/Crank}
