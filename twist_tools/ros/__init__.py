"""Messages, wire codecs and nodes."""
