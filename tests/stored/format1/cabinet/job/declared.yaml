sceneproof: 1
declared:
  - {id: hinges, says: The hinges are left out, kind: approximation, about: /World/Cabinet}
  - {id: depth, says: The cabinet is taken to be 1 m deep, kind: inference, basis: The drawing has no side view}
