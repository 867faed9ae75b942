"""The servo against IK with Ruckig, Pink and mink."""
