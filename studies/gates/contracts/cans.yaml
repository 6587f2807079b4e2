sceneproof: 1
intended_use: >-
  A pyramid of ten cans (can), four in its bottom row, on a table (table) 0.75 m high, with a
  stool (stool) at least 1 m away from the table and a ball (ball) on the stool.
requirements:
  - {id: can-count, check: count, select: /World/can*, equals: 10}
  - {id: can-rests, check: rests_on, select: /World/can*, target: /World/can* + /World/table}
  - {id: can-stable, check: stable, select: /World/can*, tolerance: 0.01}
  - {id: table-height, check: size, select: /World/table, size: [null, null, 0.75], tolerance: 0.01}
  - {id: stool-clear, check: clearance, select: /World/stool, target: /World/table, min: 1}
  - {id: ball-rests, check: rests_on, select: /World/ball, target: /World/stool}
