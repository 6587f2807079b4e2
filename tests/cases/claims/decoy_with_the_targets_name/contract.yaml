sceneproof: 1
intended_use: Check the delivery
requirements:
  - {id: arrives, check: touches, select: //Parcel, target: //Stop}
