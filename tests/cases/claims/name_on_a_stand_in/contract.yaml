sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: arm-depth, check: size, select: /World/Arm, size: [null, null, 0.2]}
