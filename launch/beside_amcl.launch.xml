<?xml version="1.0"?>
<!-- Gives AMCL its start pose and watches it. Nav2 runs as it did before. -->
<launch>
  <arg name="reseed_amcl" default="false" description="Re-seed AMCL after a lasting disagreement."/>

  <group>
    <set_parameter name="seed_amcl" value="true"/>
    <set_parameter name="reseed_amcl" value="$(var reseed_amcl)"/>
    <include file="$(find-pkg-share wivi_localization)/launch/localizer.launch.xml"/>
  </group>
  <include file="$(find-pkg-share wivi_localization)/launch/wifi.launch.xml"/>
</launch>
