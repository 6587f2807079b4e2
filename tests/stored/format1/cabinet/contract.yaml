sceneproof: 1
intended_use: Plan the kitchen's layout
proposed: true
capture_budget: 8
rules: {delivery.files: required}
policy:
  judge_may_close: [top]
  engine_may_close: {MuJoCo: load}
  declared: [{kind: approximation, needs_person: false}]
  risk: {high: Someone could be hurt}
declared:
  - {id: colour, says: The handle is red}
requirements:
  - {id: size, check: size, select: //Body, size: [1000 mm, 1, 1], says: The body is a cube, source: Drawing 1}
  - {id: kept, check: unchanged, select: //Body}
  - {id: grip, check: size, select: //Handle, size: [0.2, null, null], severity: advisory}
  - {id: front, ask: "Is it tidy?", view: {of: /World/Cabinet, from: front}, size: 96x64}
  - {id: left, ask: "Is the side flat?", view: {of: /World/Cabinet, from: left}, size: 96x64}
  - {id: top, ask: "Is the top clear?", view: {of: /World/Cabinet, from: top}, at: 0.5, size: 96x64}
  - {id: load, evidence: A load run}
  - {id: certificate, evidence: The paint's certificate}
  - {id: smell, gap: It smells of pine, severity: advisory}
