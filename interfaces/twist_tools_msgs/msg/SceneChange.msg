# One change to the collision scene. Fill in only the fields that its operation uses.

string operation  # add, move, remove, attach, detach, allow, forbid or clear
string name       # the object; for allow and forbid, any body

# add: exactly one of these three. An object of the same name is replaced.
shape_msgs/SolidPrimitive primitive  # a box, a sphere or a cylinder
shape_msgs/Mesh mesh
string mesh_file                     # a path, or a package:// address, on the node's machine
geometry_msgs/Vector3 scale          # of a mesh; all 0: 1

# add, move: any tf frame, looked up once. Empty frame: the base link, or the link that holds it.
geometry_msgs/PoseStamped pose

# attach: the link that holds it; empty: the tip. add: if not empty, it is held there from the start.
string link
string[] touch_links  # links that it may touch, besides the hand

string other  # allow, forbid: the second body
