# usb_cam, for all four cameras. Each reads its calibration from ~/.ros/camera_info/camera_NAME.yaml.
/**/usb_cam:
  ros__parameters:
    image_width: 640
    image_height: 480
    framerate: 15.0
    pixel_format: mjpeg2rgb  # Four uncompressed streams do not fit on one USB 2 bus.
    autofocus: false         # Focusing changes the calibration.
