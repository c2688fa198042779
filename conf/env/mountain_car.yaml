defaults: [gym, _self_]

id: MountainCar-v0
