<?xml version="1.0"?>
<!-- Localizes from WiFi scans and cameras. With scan_interface:=wlan0 it starts rssi_scanner too. -->
<launch>
  <group>
    <include file="$(find-pkg-share wivi_localization)/launch/localizer.launch.xml">
      <arg name="method" value="jvwl"/>
    </include>
    <include file="$(find-pkg-share wivi_localization)/launch/wifi.launch.xml"/>
  </group>
</launch>
