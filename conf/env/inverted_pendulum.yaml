defaults: [gym, _self_]

id: InvertedPendulum-v5
