sceneproof: 1
intended_use: >-
  Seven chairs (chair) around a round table (table), all facing it and within 30 cm of it, with a
  bowl (bowl) on the table and an apple (apple) in the bowl.
requirements:
  - {id: chair-count, check: count, select: /World/chair*, equals: 7}
  - {id: chair-faces, check: faces, select: /World/chair*, target: /World/table, front: -y, tolerance: 15}
  - {id: chair-near, check: touches, select: /World/chair*, target: /World/table, tolerance: 0.3}
  - {id: chair*-rests, check: rests_on, select: /World/chair* + /World/table, target: /World/Floor}
  - {id: bowl-rests, check: rests_on, select: /World/bowl, target: /World/table}
  - {id: apple-rests, check: rests_on, select: /World/apple, target: /World/bowl}
