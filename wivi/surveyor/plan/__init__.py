"""From a SLAM map to the stops of a survey, in driving order."""
