<?xml version="1.0"?>
<!-- Publishes map->odom and the surveyed map, in place of Nav2's localization_launch.py. -->
<launch>
  <arg name="map_topic" default="map" description="Topic for the surveyed map. Use wivi/map if a map server runs."/>

  <group>
    <set_parameter name="publish_tf" value="true"/>
    <set_remap from="wivi/map" to="$(var map_topic)"/>
    <include file="$(find-pkg-share wivi_localization)/launch/localizer.launch.xml"/>
  </group>
  <include file="$(find-pkg-share wivi_localization)/launch/wifi.launch.xml"/>
</launch>
