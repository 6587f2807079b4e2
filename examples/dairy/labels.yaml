# What is drawn on the labels. It stands apart from contract.yaml because it needs the ocr extra.
sceneproof: 1
intended_use: Trace the milk's route and plan maintenance in a digital twin of the line
requirements:
  - id: labels-legible
    says: Each tank's own tag can be read on its label
    source: brief.md, 10
    for_each: /World/Equipment/*
    where: {plant:type: tank}
    check: legible
    select: ./Label
    view: {from: front}
    pixels: 320
    text: {from_attribute: plant:tag}
