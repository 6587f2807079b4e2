sceneproof: 1
declared:
  - id: pipe-routes
    kind: inference
    says: The bends and heights of the pipes were chosen to clear the equipment
    about: /World/Pipes/*
    basis: The brief gives the order of the connections, and no drawing of the pipes came with it

  - id: holding-tube
    kind: approximation
    says: The holding tube is drawn with five passes, whatever the real one has
    about: /World/Equipment/Pasteuriser/HoldingTube
    basis: The equipment list names a holding tube and gives no length

  - id: bottles
    kind: approximation
    says: The bottles on the outfeed belt are plain 16-sided shapes, with no label or thread
    about: /World/Equipment/Outfeed/Bottle*
    basis: They are there to show where the product leaves, and are not equipment

  - id: colour-bands
    says: The raw milk tank has an orange band and the buffer tank a green one
    about: /World/Equipment/*Tank/Band
    basis: To tell raw from pasteurised milk at a glance
