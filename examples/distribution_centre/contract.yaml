sceneproof: 1
intended_use: Rehearse sorting and forklift routes before the building is fitted out
requirements:
  - id: run-time
    says: The run lasts 10 s
    source: brief.md, 1
    check: duration
    seconds: 10

  - id: storage-still
    says: Nothing in the racks moves
    source: brief.md, 1
    check: still
    select: /World/Storage/Block*

  - id: aisle-width
    says: The aisles are at least 3 m wide
    source: brief.md, 2
    check: clearance
    select: /World/Storage/Block*/Racks
    target: /World/Storage/Block*/Racks
    min: 3

  - id: forklift-route
    says: A forklift can drive from the cross aisle into aisle 1
    source: brief.md, 3
    check: passage
    select: /World/Storage /World/Sorter
    target: /World/Building/Floor
    from: [-9, 3, 0]
    to: [-6.2, 9.5, 0]
    width: 1.6
    height: 2.4

  - id: pallets-seated
    says: Every stored pallet stands on its beams or on the floor
    source: brief.md, 4
    check: rests_on
    select: /World/Storage/Block*/Stock/*
    target: /World/Storage/Block*/Racks/* /World/Building/Floor
    tolerance: 5 mm

  - id: loads-fit
    says: No load runs into the racks
    source: brief.md, 4
    check: no_overlap
    select: /World/Storage/Block*/Stock/*
    target: /World/Storage/Block*/Racks/*

  - id: spur-level
    says: The spur is level with the main belt
    source: brief.md, 5
    check: level
    select: /World/Sorter/Spur/Belt
    target: /World/Sorter/Main/Belt

  - id: parcels-on-belts
    says: Parcels stay on the belts
    source: brief.md, 5
    check: touches
    select: /World/Parcels/*
    target: /World/Sorter/*/Belt

  - id: parcel-speed
    says: No parcel moves faster than 1.5 m/s
    source: brief.md, 5
    check: speed
    select: /World/Parcels/*
    max: 1.5

  - id: parcels-run-free
    says: No parcel runs into the sorter
    source: brief.md, 5
    check: no_overlap
    select: /World/Parcels/*
    target: /World/Sorter/*

  - id: scan
    says: Parcel 2 passes the scanner at 2 s
    source: brief.md, 6
    check: event
    select: /World/Parcels/Parcel2
    crosses: {x: -2.5}
    time: 2
    tolerance: 0.25 s

  - id: diverter-swing
    says: The diverter swings 45° about its post
    source: brief.md, 6
    check: hinge
    select: /World/Sorter/Diverter/Blade
    point: [0, 0.45, 0.8]
    axis: -z
    range: [0, 45]

  - id: diverter-in-time
    says: The diverter is set 0.5 s before parcel 2 gets to it
    source: brief.md, 6
    check: order
    select: /World/Sorter/Diverter
    becomes: {"sorter:route": spur}
    before: {select: /World/Parcels/Parcel2, crosses: {x: 0}, by: any}
    lead: 0.5 s

  - id: parcel-sorted
    says: Parcel 2 ends at the packing bench
    source: brief.md, 6
    check: position
    select: /World/Parcels/Parcel2
    at: 10
    center: [0.76, -3.7, 0.95]
    tolerance: 50 mm

  - id: one-arrow
    says: The indicator shows one arrow at a time
    source: brief.md, 7
    check: active
    select: /World/Sorter/Indicator/Arrow*
    name: visibility
    value: inherited
    equals: 1

  - id: indicator-true
    says: The indicator shows the route that the diverter is set to
    source: brief.md, 7
    check: follows
    select: /World/Sorter/Indicator/ArrowSpur
    name: visibility
    target: /World/Sorter/Diverter
    target_name: sorter:route
    map: {main: invisible, spur: inherited}
    tolerance: 0.1 s

  - id: indicator-faces-bench
    says: The indicator faces the packing bench
    source: brief.md, 7
    check: faces
    select: /World/Sorter/Indicator
    front: -y
    target: /World/Sorter/Bench
