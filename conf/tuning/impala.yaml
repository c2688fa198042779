like: a3c

classic_control discrete:
  algo: {batch_size: 8}
