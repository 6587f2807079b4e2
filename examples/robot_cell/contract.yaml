sceneproof: 1
intended_use: Train a controller that may drive the arm anywhere within its limits
requirements:
  - id: clear-of-fence
    says: In every pose, the arm stays 50 mm from the fence
    source: brief.md, 1
    check: clearance
    select: /World/Robot
    target: /World/Fence
    min: 50 mm
    joints: /World/Robot/Joints

  - id: reaches-tables
    says: The tool reaches both tables, pointing down
    source: brief.md, 2
    check: reach
    select: /World/Robot/Hand/Tool
    points: [[0.35, -0.55, 0.42], [0.5, 0.4, 0.42]]
    direction: -z
    target: /World/Infeed /World/Outfeed /World/Fence

  - id: waist
    says: The waist turns 120° each way
    source: brief.md, 3
    check: joint
    select: /World/Robot/Joints/Waist
    type: revolute
    bodies: [/World/Robot/Base, /World/Robot/Turret]
    axis: z
    limits: [-120, 120]

  - id: shoulder
    says: The shoulder leans from 30° back to 80° forward
    source: brief.md, 3
    check: joint
    select: /World/Robot/Joints/Shoulder
    type: revolute
    axis: +y
    limits: [-30, 80]

  - id: weight
    says: The arm weighs between 23 and 25 kg
    source: brief.md, 4
    check: mass
    select: /World/Robot
    min: 23 kg
    max: 25 kg

  - id: holds-its-pose
    says: The drives hold the hand to 2 mm
    source: brief.md, 5
    check: still
    select: /World/Robot/Hand
    tolerance: 2 mm
    simulate: 1 s
