sceneproof: 1
intended_use: Trace the milk's route and plan maintenance in a digital twin of the line

# For the choices in declared.yaml. Any that no rule names is required, and needs a person.
policy:
  declared:
    - {kind: approximation, needs_person: false}
    - {id: "colour-*", severity: advisory}
  risk:
    high: The twin could show a wrong route for the milk, or send a fitter to the wrong place.

requirements:
  - id: equipment
    says: The equipment is that of the list, with its tags
    source: brief.md, 1
    check: inventory
    select: /World/Equipment/*
    file: equipment.csv
    attribute: plant:tag

  - id: on-the-floor
    says: All equipment stands on the floor
    source: brief.md, 2
    check: rests_on
    select: /World/Equipment/*
    target: /World/Room/Floor
    tolerance: 2 mm

  - id: raw-tank-place
    says: The raw milk tank stands where the floor is reinforced
    source: brief.md, 2
    check: position
    select: /World/Equipment/RawTank/Shell
    center: [-4.5, 1.5, 2.4]
    tolerance: 10 mm

  - id: raw-line
    says: Raw milk is piped through the pump to the pasteuriser
    source: brief.md, 3
    check: connected
    select: /World/Equipment/RawTank
    target: /World/Equipment/Pasteuriser
    via: /World/Pipes/Suction /World/Equipment/Pump /World/Pipes/Feed

  - id: product-end-point
    says: The product line's end point is on the buffer tank's inlet
    source: brief.md, 3 and 4
    check: attached
    select: /World/Pipes/Product/End
    target: /World/Equipment/BufferTank/Inlet

  - id: product-line
    says: Pasteurised milk is piped to the buffer tank
    source: brief.md, 3 and 4
    check: connected
    select: /World/Equipment/Pasteuriser
    target: /World/Equipment/BufferTank
    via: /World/Pipes/Product

  - id: filler-line
    says: The buffer tank is piped to the filler
    source: brief.md, 3
    check: connected
    select: /World/Equipment/BufferTank
    target: /World/Equipment/Filler
    via: /World/Pipes/Supply

  - id: no-raw-milk
    says: Raw milk reaches the filler only through the pasteuriser
    source: brief.md, 5
    check: no_route
    select: /World/Equipment/RawTank
    target: /World/Equipment/Filler
    via: /World/Pipes/* /World/Equipment/*
    unless: /World/Equipment/Pasteuriser

  - id: tanks-stainless
    says: Both tanks are stainless steel
    source: brief.md, 6
    check: material
    select: /World/Equipment/*Tank/Shell
    material: /World/Looks/Stainless

  - id: plate-service
    says: 1.2 m is free in front of the pasteuriser
    source: brief.md, 7
    check: service_space
    select: /World/Equipment/Pasteuriser
    face: -y
    depth: 1.2
    target: /World/Equipment/* /World/Pipes/* /World/Stores/*

  - id: bottle-transfer
    says: The outfeed belt is level with the filler's table
    source: brief.md, 8
    check: level
    select: /World/Equipment/Outfeed/Belt
    target: /World/Equipment/Filler/Table

  - id: panel-faces-filler
    says: The operator's panel faces the filler
    source: brief.md, 8
    check: faces
    select: /World/Equipment/Panel
    front: -y
    target: /World/Equipment/Filler

  - id: listed-heights
    says: Each item has its listed height
    source: brief.md, 9
    check: size
    select: /World/Equipment/*
    size: [null, null, {from_column: height}]
    tolerance: 10 mm
    list: equipment.csv
    list_attribute: plant:tag

  - id: capacities
    says: Each tank holds its listed capacity
    source: brief.md, 9
    for_each: /World/Equipment/*
    where: {plant:type: tank}
    check: capacity
    select: ./Shell
    min: {from_column: capacity}
    list: equipment.csv
    list_attribute: plant:tag

  - id: buffer-smaller
    says: The buffer tank holds less than the raw milk tank
    source: brief.md, 9
    check: compare
    select: /World/Equipment/BufferTank/Shell
    is: smaller
    target: /World/Equipment/RawTank/Shell
    by: capacity

  - id: manways
    says: Each tank has a manway
    source: brief.md, 10
    for_each: /World/Equipment/*
    where: {plant:type: tank}
    check: count
    select: ./Manway*
    min: 1

  # labels.yaml also reads each label off a picture, which needs the ocr extra.
  - id: labels
    says: Each tank's label records the tank's own tag
    source: brief.md, 10
    for_each: /World/Equipment/*
    where: {plant:type: tank}
    check: attribute
    select: ./Label
    name: plant:text
    equals: {from_attribute: plant:tag}

  - id: pasteuriser-second
    says: The pasteuriser stands east of the raw milk tank
    source: brief.md, 11
    check: offset
    select: /World/Equipment/RawTank
    target: /World/Equipment/Pasteuriser
    along: +x
    min: 0

  - id: buffer-third
    says: The buffer tank stands east of the pasteuriser
    source: brief.md, 11
    check: offset
    select: /World/Equipment/Pasteuriser
    target: /World/Equipment/BufferTank
    along: +x
    min: 0

  - id: filler-last
    says: The filler stands east of the buffer tank
    source: brief.md, 11
    check: offset
    select: /World/Equipment/BufferTank
    target: /World/Equipment/Filler
    along: +x
    min: 0

  - id: clear-height
    says: There is 2.5 m of clear height beneath the cable tray
    source: brief.md, 12
    check: offset
    select: /World/Room/Floor
    target: /World/Room/CableTray
    along: +z
    min: 2.5

  - id: lines
    says: Every listed line runs from nozzle to nozzle, none is extra, and no end or port is open
    source: brief.md, 4 and 13
    check: piping
    select: /World/Equipment/*
    via: /World/Pipes/*
    file: lines.csv
    attribute: plant:tag
    nozzles: /World/Equipment/*/Inlet /World/Equipment/*/*Outlet

  - id: as-drawn
    says: The pipes are those of the P&ID
    source: brief.md, 13
    check: piping
    select: /World/Equipment/*
    via: /World/Pipes/*
    file: pid.xml
    attribute: plant:tag

  - id: stream
    says: Milk passes the pump, the pasteuriser and the buffer tank, in that order
    source: brief.md, 3
    check: connected
    select: /World/Equipment/RawTank
    target: /World/Equipment/Filler
    via: /World/Pipes/*
    through: [/World/Equipment/Pump, /World/Equipment/Pasteuriser, /World/Equipment/BufferTank]
