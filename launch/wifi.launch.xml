<?xml version="1.0"?>
<!-- The WiFi drivers. Each starts only if it is asked for. -->
<launch>
  <arg name="csi_source" default="" description="Starts csi_driver on this source, such as netlink."/>
  <arg name="csi_format" default="auto" description="intel, nexmon, esp32, feitcsi or auto."/>
  <arg name="scan_interface" default="" description="Starts rssi_scanner on this one, such as wlan0."/>
  <arg name="namespace" default="" description="The robot's namespace."/>
  <arg name="wifi_params_file" default="$(find-pkg-share wivi_localization)/config/wifi.yaml"
       description="The drivers' other parameters."/>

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
