defaults: [gym, _self_]

id: MountainCar-v0  # Gymnasium's name for it
