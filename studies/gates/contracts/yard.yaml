sceneproof: 1
intended_use: >-
  A shed (shed) with a ladder (ladder) leaning against it and a cat (cat) on its pitched roof. A
  wheelbarrow (barrow) faces the shed, and holds a flower pot (pot).
requirements:
  - {id: ladder-near, check: touches, select: /World/ladder, target: /World/shed, tolerance: 0.01}
  - {id: ladder-rests, check: rests_on, select: /World/ladder, target: /World/Floor}
  - {id: cat-rests, check: rests_on, select: /World/cat, target: /World/shed}
  - {id: barrow-faces, check: faces, select: /World/barrow, target: /World/shed, front: -y, tolerance: 15}
  - {id: pot-rests, check: rests_on, select: /World/pot, target: /World/barrow}
  - {id: shed-stands, check: rests_on, select: /World/shed + /World/barrow, target: /World/Floor}
