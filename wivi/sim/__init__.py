"""A simulated building, and what a robot senses in it: `Simulator(Site()).observe(pose)`."""
