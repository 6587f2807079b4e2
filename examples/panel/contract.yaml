sceneproof: 1
intended_use: Judge whether the panel fits its opening
requirements:
  - id: panel-size
    check: size
    select: /World/Panel
    size: [0.30, 0.16, 0]
    tolerance: 1 mm
    source: Drawing of the opening
