"""From a survey's images and labels to its landmarks and the calibration of its cameras."""
