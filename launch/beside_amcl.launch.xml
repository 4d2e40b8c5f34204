<?xml version="1.0"?>
<!-- Gives AMCL its start pose, and reports when AMCL disagrees with WiVi. Nav2 needs no change. -->
<launch>
  <arg name="reseed_amcl" default="false" description="Send AMCL a new pose when AMCL has disagreed with WiVi for several seconds."/>
  <arg name="map_topic" default="wivi/map" description="Topic for the surveyed map. If it is set to map, no map server is needed."/>

  <group>
    <set_remap from="wivi/map" to="$(var map_topic)"/>
    <set_parameter name="seed_amcl" value="true"/>
    <set_parameter name="reseed_amcl" value="$(var reseed_amcl)"/>
    <include file="$(find-pkg-share wivi_localization)/launch/localizer.launch.xml"/>
  </group>
  <include file="$(find-pkg-share wivi_localization)/launch/wifi.launch.xml"/>
</launch>
