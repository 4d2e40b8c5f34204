<?xml version="1.0"?>
<!-- Localizes from CSI and cameras. With csi_source:=netlink it starts csi_driver too. -->
<launch>
  <group>
    <include file="$(find-pkg-share wivi_localization)/launch/localizer.launch.xml">
      <arg name="method" value="lrf_wivi"/>
    </include>
    <include file="$(find-pkg-share wivi_localization)/launch/wifi.launch.xml"/>
  </group>
</launch>
