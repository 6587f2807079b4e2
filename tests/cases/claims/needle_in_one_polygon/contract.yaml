sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: panel-size, check: size, select: /World/Panel, size: [0.3, 0.16, 0]}
