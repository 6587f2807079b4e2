sceneproof: 1
intended_use: Check the transfer's reach and clearances before the guarding is ordered
requirements:
  - id: cycle-time
    says: The cycle lasts 6 s
    source: brief.md, 1
    check: duration
    seconds: 6

  - id: dies-level
    says: The faces of the dies are level
    source: brief.md, 2
    check: level
    select: /World/Press2/Die
    target: /World/Press1/Die

  - id: blank-path
    says: The blank starts in press 1 and is in press 2 by 3 s
    source: brief.md, 2 and 3
    check: path
    select: /World/Blank
    points:
      - {at: 0, center: [-1.732, 0, 1.01]}
      - {at: 3, center: [1.732, 0, 1.01]}

  - id: blank-seated
    says: From 3 s on, the blank lies on the die of press 2
    source: brief.md, 3
    check: rests_on
    select: /World/Blank
    target: /World/Press2/Die
    during: [3, 6]
    tolerance: 1 mm

  - id: arm-picks
    says: The arm reaches the gripper at press 1
    source: brief.md, 4 and 5
    check: touches
    select: /World/Transfer/Arm
    target: /World/Transfer/Gripper
    at: 0

  - id: arm-places
    says: The arm reaches the gripper at press 2
    source: brief.md, 4 and 5
    check: touches
    select: /World/Transfer/Arm
    target: /World/Transfer/Gripper
    at: 3

  - id: arm-rigid
    says: The transfer arm is one steel beam
    source: brief.md, 4
    check: rigid
    select: /World/Transfer/Arm

  - id: arm-depth
    says: The beam is 200 mm deep
    source: brief.md, 4
    check: size
    select: /World/Transfer/Arm
    size: [null, null, 0.2]
    at: 0

  - id: rest-rigid
    says: Nothing else stretches, whatever its name
    source: brief.md, 4
    check: rigid
    select: "//{isa:Gprim} - /World/Transfer/Arm//"

  - id: swing
    says: The transfer swings 120° from die to die
    source: brief.md, 4
    check: turns
    select: /World/Transfer/Turret
    axis: z
    angle: 120
    during: [0, 3]

  - id: gripper-on-arm
    says: The gripper is bolted to the end of the arm
    source: brief.md, 5
    check: touches
    select: /World/Transfer/Gripper
    target: /World/Transfer/Arm

  - id: blank-held
    says: The blank does not slip in the gripper
    source: brief.md, 5
    check: carried
    select: /World/Blank
    target: /World/Transfer/Gripper
    during: [0, 3]

  - id: press-clearance
    says: The arm keeps 50 mm from both presses
    source: brief.md, 6
    check: clearance
    select: /World/Transfer/Arm
    target: /World/Press*
    min: 50 mm

  - id: gripper-clearance
    says: The gripper keeps 50 mm from both presses, except from the dies
    source: brief.md, 6
    check: clearance
    select: /World/Transfer/Gripper
    target: /World/Press* - /World/Press*/Die
    min: 50 mm

  - id: gripper-speed
    says: No part of the gripper exceeds 2.5 m/s
    source: brief.md, 6
    check: speed
    select: /World/Transfer/Gripper
    max: 2.5

  - id: interlock
    says: The gripper is out of press 2 at least 0.3 s before its ram starts down
    source: brief.md, 7
    check: order
    select: /World/Transfer/Gripper
    during: [3, 6]
    crosses: {x: 1.1}
    by: all
    before: {select: /World/Press2/Ram, crosses: {z: 1.56}, by: any}
    lead: 0.3 s

  - id: walkway
    says: Nothing enters the marked walkway
    source: brief.md, 8
    check: keep_clear
    select: /World/* - /World/Floor
    box: [[-4.2, -2.8, 0], [4.2, -1.7, 2.1]]
