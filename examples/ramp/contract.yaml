sceneproof: 1
intended_use: Judge whether parcels run down the chute by themselves
requirements:
  - {id: arrives, check: touches, select: //Parcel, target: //Stop, simulate: 3 s, at: 3 s}
  - {id: gently, check: speed, select: //Parcel, max: 2 m/s, simulate: 3 s}
  - {id: spare-stays, check: stable, select: /World/Spare}
