"""Keypoints and their descriptors, in the frame of the robot's base."""
