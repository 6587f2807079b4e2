sceneproof: 1
intended_use: Assemble the parts
requirements:
  - {id: parts, check: count, select: /World/Assembly/*, equals: 2}
rules: {suspect.overlap: required}
