# On the way to these waypoints, a limit keeps the tool below the speed that was asked for.

uint32 first   # counted from 0
uint32 last
float64 speed  # m/s, the least there
string cause   # a joint's name, or max_angular_speed
