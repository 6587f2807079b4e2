sceneproof: 1
intended_use: >-
  Five cars (car) parked nose-in around a round fountain (fountain), each facing it from between
  0.5 and 1 m away. Each car has a suitcase (case) on its roof.
requirements:
  - {id: car-count, check: count, select: /World/car*, equals: 5}
  - {id: case-count, check: count, select: /World/case*, equals: 5}
  - {id: car-faces, check: faces, select: /World/car*, target: /World/fountain, front: -y, tolerance: 15}
  - {id: car-clear, check: clearance, select: /World/car*, target: /World/fountain, min: 0.5}
  - {id: car-near, check: touches, select: /World/car*, target: /World/fountain, tolerance: 1}
  - {id: car-rests, check: rests_on, select: /World/car*, target: /World/Floor}
  - {id: case-rests, check: rests_on, select: /World/case*, target: /World/car*}
