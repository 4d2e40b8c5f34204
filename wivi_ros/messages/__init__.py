"""From values to ROS messages. `wivi.messages` goes the other way."""
