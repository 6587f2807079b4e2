sceneproof: 1
intended_use: >-
  Two desks (desk) at right angles to each other. Each has a chair (chair) facing it within 30 cm,
  and on it a monitor (monitor) that faces that chair and a keyboard (keyboard).
requirements:
  - {id: desk-count, check: count, select: /World/desk*, equals: 2}
  - {id: chair-count, check: count, select: /World/chair*, equals: 2}
  - {id: monitor-count, check: count, select: /World/monitor*, equals: 2}
  - {id: chair-faces, check: faces, select: /World/chair*, target: /World/desk*, front: -y, tolerance: 15}
  - {id: chair-near, check: touches, select: /World/chair*, target: /World/desk*, tolerance: 0.3}
  - {id: monitor-faces, check: faces, select: /World/monitor*, target: /World/chair*, front: -y, tolerance: 15}
  - {id: monitor-rests, check: rests_on, select: /World/monitor*, target: /World/desk*}
  - {id: keyboard-rests, check: rests_on, select: /World/keyboard*, target: /World/desk*}
