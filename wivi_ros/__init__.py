"""What the ROS nodes of both methods share."""
