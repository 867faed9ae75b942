"""Collision checking, against coal, MuJoCo and mplib."""
