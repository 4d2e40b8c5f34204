"""The 3D corners that the survey saw, and how they are found and triangulated."""
