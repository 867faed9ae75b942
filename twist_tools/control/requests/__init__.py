"""Goals and streams, from their arrival until they end."""
