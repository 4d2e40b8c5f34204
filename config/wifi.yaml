# The WiFi drivers. docs/hardware.md has every parameter.
/**/csi_driver:
  ros__parameters:
    # senders: ["00:16:ea:12:34:56"]
    silence_s: 5.0
/**/rssi_scanner:
  ros__parameters:
    # frequencies_mhz: [2412, 2437, 2462]
    pause_s: 2.0
