sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: equipment, check: inventory, select: /World/Plant/*, file: repaired.xlsx, sheet: [Pumps, Tanks]}
