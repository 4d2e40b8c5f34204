# usb_cam, for all four cameras. Each reads its calibration from ~/.ros/camera_info/camera_NAME.yaml.
/**/usb_cam:
  ros__parameters:
    image_width: 640
    image_height: 480
    framerate: 15.0
    pixel_format: mjpeg2rgb  # Four uncompressed streams do not fit on one USB 2 bus.
    brightness: -1           # Keeps the camera's own setting. usb_cam would force it to 50.
    autofocus: false         # Focusing changes the calibration.
