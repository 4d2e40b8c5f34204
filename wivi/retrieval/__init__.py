"""Which surveyed places the images and WiFi suggest."""
