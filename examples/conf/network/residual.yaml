_target_: residual.Residual
_schema_: residual.ResidualSettings

width: 32
blocks: 2

# Every torso has these. See conf/network/general.yaml.
lstm: 0
gru: 0
separate_value: null
frame_size: 42
subtract_background: false
