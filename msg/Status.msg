# How far to trust the localizer, and why. Latched; sent after each fix, and at least once a second.

uint8 LOST=0       # No surveyed place fits, or there is no signal.
uint8 AMBIGUOUS=1  # Several poses fit, or the robot may be at a similar place that was not surveyed.
uint8 OK=2         # One pose fits, and its covariance describes the error. Only then is a pose published.

std_msgs/Header header  # The moment that best_guess is for, and the map frame.
uint8 status
string reason           # The reason for the status, and what would help.
string[] problems       # A sentence for each fault in the inputs or the set-up, whatever the status.

geometry_msgs/PoseWithCovariance best_guess  # Meaningless when there is no hypothesis.
uint32 hypotheses       # The number of poses that are considered.
bool heading_known      # If not, the orientation is the identity and the variance of the yaw is 1e6.

Fix last_fix

string model            # The folder of the model in use; empty while there is none.
string model_id         # Changes with the model's content.
bool publishes_tf       # The node is set to publish map->odom, so that transform is not SLAM's.
bool disagrees_with_slam  # Confident fixes have been far from AMCL's or SLAM's pose for a while.
