defaults: [universe, _self_]

lstm: 256  # units of the LSTM
