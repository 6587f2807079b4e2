sceneproof: 1
intended_use: Train operators on a pump that they can pause at any moment
requirements:
  - id: one-turn
    says: The crank makes one turn, anticlockwise from the front
    source: brief.md, 1
    check: turns
    select: /World/Crank
    axis: y
    angle: -360
    during: [0, 4]

  - id: runs-true
    says: The crank runs true on its axis
    source: brief.md, 1
    check: hinge
    select: /World/Crank
    point: [0, 0, 0.3]
    axis: -y
    tolerance: 0.1 mm

  - id: rod-rigid
    says: The connecting rod is rigid
    source: brief.md, 2
    check: rigid
    select: /World/Rod
    tolerance: 0.1 mm

  - id: big-end
    says: The big end stays on the crank pin
    source: brief.md, 2 and 3
    check: attached
    select: /World/Rod
    target: /World/Crank
    target_point: [0.1, 0, 0]
    tolerance: 0.1 mm

  - id: small-end
    says: The small end stays on the wrist pin
    source: brief.md, 2 and 3
    check: attached
    select: /World/Rod
    point: [0.4, 0, 0]
    target: /World/Slider
    tolerance: 0.1 mm

  - id: quarter-turns
    says: The wrist pin is in its place at each quarter turn
    source: brief.md, 4
    check: path
    select: /World/Slider/WristPin
    points: stroke.csv
    tolerance: 0.1 mm

  - id: stroke
    says: The slider travels 400 mm in a turn
    source: brief.md, 4
    check: travel
    select: /World/Slider
    distance: 400 mm

  - id: shoe-on-guide
    says: The shoe stays on its guide
    source: brief.md, 5
    check: touches
    select: /World/Slider/Shoe
    target: /World/Frame/Guide
    tolerance: 0.1 mm

  - id: shoe-borne
    says: The guide bears the shoe
    source: brief.md, 5
    check: rests_on
    select: /World/Slider/Shoe
    target: /World/Frame/Guide
    tolerance: 0.1 mm

  - id: shoe-within-guide
    says: The shoe stays within the guide's length
    source: brief.md, 5
    check: inside
    select: /World/Slider/Shoe
    box: [[0.25, -0.05, 0.26], [0.59, 0.05, 0.27]]

  - id: frame-still
    says: The frame does not move, nor does anything else but the mechanism
    source: brief.md, 6
    check: still
    select: "//{isa:Gprim} - /World/Crank// - /World/Rod// - /World/Slider//"

  - id: runs-free
    says: No moving part runs into the frame
    source: brief.md, 6
    check: no_overlap
    select: /World/Crank /World/Rod /World/Slider
    target: "//{isa:Gprim} - /World/Crank// - /World/Rod// - /World/Slider//"
