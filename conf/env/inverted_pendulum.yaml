defaults: [gym, _self_]

id: InvertedPendulum-v5  # Gymnasium's name for it
