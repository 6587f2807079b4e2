sceneproof: 1
intended_use: >-
  A grand piano (piano) with a bench (bench) facing it. Nine chairs (chair) stand in an arc at
  least 1.5 m from the piano, each facing it and at least 10 cm from the next.
requirements:
  - {id: chair-count, check: count, select: /World/chair*, equals: 9}
  - {id: bench-faces, check: faces, select: /World/bench, target: /World/piano, front: -y, tolerance: 15}
  - {id: chair-faces, check: faces, select: /World/chair*, target: /World/piano, front: -y, tolerance: 15}
  - {id: chair-clear, check: clearance, select: /World/chair*, target: /World/piano, min: 1.5}
  - {id: chair-apart, check: clearance, select: /World/chair*, target: /World/chair*, min: 0.1}
  - {id: chair*-rests, check: rests_on, select: /World/chair* + /World/bench + /World/piano, target: /World/Floor}
