"""The nodes of LRF-WiVi: the CSI driver and the fusion localizer."""
