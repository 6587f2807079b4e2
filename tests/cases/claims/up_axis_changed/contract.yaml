sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: same, check: same_shape, select: /World/Tray}
