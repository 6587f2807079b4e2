sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: shelf-size, check: size, select: /World/Shelf, size: [1, 0.4, 2]}
rules: {delivery.variants: required}
