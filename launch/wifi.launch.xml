<?xml version="1.0"?>
<!-- The WiFi drivers. Each starts only if its argument is given. -->
<launch>
  <arg name="csi_source" default="" description="Source of CSI, such as netlink. If it is set, csi_driver starts."/>
  <arg name="csi_format" default="auto" description="Format of the CSI: auto, intel, nexmon, esp32, feitcsi, atheros or picoscenes."/>
  <arg name="scan_interface" default="" description="WiFi interface for scans, such as wlan0. If it is set, rssi_scanner starts."/>
  <arg name="namespace" default="" description="The robot's namespace."/>
  <arg name="wifi_params_file" default="$(find-pkg-share wivi_localization)/config/wifi.yaml"
       description="Parameter file of csi_driver and rssi_scanner."/>

  <group>
    <push-ros-namespace namespace="$(var namespace)"/>
    <node if="$(eval 'bool(&quot;$(var csi_source)&quot;)')" pkg="wivi_localization" exec="csi_driver" output="screen">
      <param name="source" value="$(var csi_source)" type="str"/>
      <param name="format" value="$(var csi_format)"/>
      <param from="$(var wifi_params_file)"/>
    </node>
    <node if="$(eval 'bool(&quot;$(var scan_interface)&quot;)')" pkg="wivi_localization" exec="rssi_scanner" output="screen">
      <param name="interface" value="$(var scan_interface)" type="str"/>
      <param from="$(var wifi_params_file)"/>
    </node>
  </group>
</launch>
