repo:
  namespace: petsckk
  api: v2.0
