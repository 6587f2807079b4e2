sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: rest-still, check: still, select: "//{isa:Gprim} - /World/Rod//"}
