"""ROS messages to values. Any object with the right fields will do, from rclpy or from a bag."""
