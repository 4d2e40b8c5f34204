"""LRF-WiVi as published: low-rank fusion of CSI and unordered views."""
