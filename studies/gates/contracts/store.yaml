sceneproof: 1
intended_use: >-
  A rack (rack) 2 m high with three shelves, turned 30° about the vertical, with two boxes (box)
  on each shelf. A forklift (forklift) faces the rack from at least 1 m away.
requirements:
  - {id: box-count, check: count, select: /World/box*, equals: 6}
  - {id: rack-height, check: size, select: /World/rack, size: [null, null, 2], tolerance: 0.02}
  - {id: box-rests, check: rests_on, select: /World/box*, target: /World/rack}
  - {id: box-stable, check: stable, select: /World/box*, tolerance: 0.01}
  - {id: forklift-faces, check: faces, select: /World/forklift, target: /World/rack, front: -y, tolerance: 15}
  - {id: forklift-clear, check: clearance, select: /World/forklift, target: /World/rack, min: 1}
