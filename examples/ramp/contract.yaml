sceneproof: 1
intended_use: Judge whether parcels run down the chute by themselves
requirements:
  - {id: arrives, check: touches, select: //Parcel, target: //Stop, simulate: 3 s, at: 3 s}
  - {id: from-the-top, check: clearance, select: //Parcel, target: //Stop, min: 1.4 m, at: 0}
  - {id: from-rest, check: speed, select: //Parcel, max: 0.1 m/s, simulate: 3 s, during: [0, 0.02]}
  - {id: stopped, check: no_overlap, select: //Parcel, target: //Stop, simulate: 3 s, at: 3 s}
  - {id: gently, check: speed, select: //Parcel, max: 2 m/s, simulate: 3 s}
  - {id: spare-stays, check: stable, select: /World/Spare}
