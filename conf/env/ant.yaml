defaults: [gym, _self_]

id: Ant-v5
