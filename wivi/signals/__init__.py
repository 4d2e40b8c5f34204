"""What a robot senses: CSI, scans and images, bundled into observations."""
