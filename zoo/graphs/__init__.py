"""Graphs, point clouds and ready-made matrices as sources of counts."""
