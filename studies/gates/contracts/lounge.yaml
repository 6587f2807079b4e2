sceneproof: 1
intended_use: >-
  A television (screen) on a low cabinet (cabinet), turned to face a sofa (sofa) at least 2 m
  away. The sofa and two armchairs (armchair), one on each side of it, all face the television. A
  lamp (lamp) stands on a side table (table).
requirements:
  - {id: armchair-count, check: count, select: /World/armchair*, equals: 2}
  - {id: screen-rests, check: rests_on, select: /World/screen, target: /World/cabinet}
  - {id: screen-faces, check: faces, select: /World/screen, target: /World/sofa, front: -y, tolerance: 15}
  - {id: sofa-faces, check: faces, select: /World/sofa, target: /World/screen, front: -y, tolerance: 15}
  - {id: armchair-faces, check: faces, select: /World/armchair*, target: /World/screen, front: -y, tolerance: 15}
  - {id: sofa-clear, check: clearance, select: /World/sofa, target: /World/screen, min: 2}
  - {id: lamp-rests, check: rests_on, select: /World/lamp, target: /World/table}
