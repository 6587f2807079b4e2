# The brief says "standard" and "room to walk". The owner's figures are here.
sceneproof: 1
intended_use: Plan the floor space and the reach at a packing station
policy:
  declared:
    - {kind: inference, severity: advisory}
    - {kind: approximation, severity: advisory}
requirements:
  - {id: bench-size, check: size, select: /World/bench, size: [2.0, 0.9, null], axes: own, tolerance: 20 mm}
  - {id: cartons, check: count, select: /World/carton*, equals: 2}
  - {id: carton-size, check: size, select: /World/carton*, size: [0.6, 0.4, 0.4], axes: own, tolerance: 10 mm}
  - {id: cartons-on-bench, check: rests_on, select: /World/carton*, target: /World/bench}
  - {id: stool, check: rests_on, select: /World/stool, target: /World/Floor}
  - {id: walkway, check: clearance, select: /World/rack, target: /World/bench, min: 1.2 m}
  - {id: rack-loading, check: service_space, select: /World/rack, target: /World/* - /World/Floor - /World/rack, face: -y, depth: 1.5 m}
  - {id: no-overlap, check: no_overlap, select: /World/* - /World/Floor}
