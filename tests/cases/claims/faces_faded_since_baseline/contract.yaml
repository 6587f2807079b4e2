sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: shape, check: same_shape, select: /World/Tray}
