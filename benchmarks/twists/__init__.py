"""twist_transformer and the drop-in, against what users write without them."""
