sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: runs-true, check: hinge, select: /World/Wheel, point: [0, 0, 0], axis: z}
