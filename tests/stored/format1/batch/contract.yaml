sceneproof: 1
requirements:
  - {id: wide, check: size, select: /World/Crate, size: [2, null, null]}
