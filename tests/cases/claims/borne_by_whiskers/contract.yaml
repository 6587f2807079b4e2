sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: borne, check: rests_on, select: /World/Shoe, target: /World/Floor}
