defaults: [gym, _self_]

id: Ant-v5  # Gymnasium's name for it
