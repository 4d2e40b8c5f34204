<?xml version="1.0"?>
<!-- Beside a running Nav2: surveys the map, trains a model and starts localizing with it.
     The robot moves only with start:=survey, or on a goal to wivi/survey. -->
<launch>
  <arg name="database" default="site.db" description="The survey database. It is created if it is missing."/>
  <arg name="model" default="site_model" description="The model folder. It is created if it is missing."/>
  <arg name="start" default="none" description="Goal to run at the start: survey (only the stops with no sample yet), refresh, passive, update or none."/>
  <arg name="spacing_m" default="1.5" description="Distance between stops, in metres."/>
  <arg name="floor" default="" description="Name of the floor that the robot is on, in a building with several floors."/>
  <arg name="keep_out" default="" description="A Nav2 map file whose occupied cells get no stops."/>
  <arg name="camera_topics" default=""
       description="NAME:=TOPIC for each camera whose images are not on camera_NAME/image_raw."/>
  <arg name="namespace" default="" description="The robot's namespace."/>
  <arg name="shared_tf" default="true" description="Use /tf. If false, use NAMESPACE/tf, as a namespaced Nav2 does."/>
  <arg name="use_sim_time" default="false" description="Use the time on /clock, as from a simulator."/>
  <arg name="autostart" default="true" description="Configure and activate at the start. If false, a lifecycle manager must do that."/>
  <arg name="surveyor_params_file" default="$(find-pkg-share wivi_localization)/config/surveyor.yaml"
       description="Parameter file of the surveyor. Its values override the launch arguments."/>

  <group>
    <push-ros-namespace namespace="$(var namespace)"/>
    <set_remap unless="$(var shared_tf)" from="/tf" to="tf"/>
    <set_remap unless="$(var shared_tf)" from="/tf_static" to="tf_static"/>
    <node pkg="wivi_localization" exec="surveyor" output="screen">
      <param name="database" value="$(var database)" type="str"/>
      <param name="model" value="$(var model)" type="str"/>
      <param name="start" value="$(var start)" type="str"/>
      <param name="floor" value="$(var floor)" type="str"/>
      <param name="spacing_m" value="$(var spacing_m)"/>
      <param name="keep_out" value="$(var keep_out)" type="str"/>
      <param name="camera_topics" value="$(var camera_topics)" type="str"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
      <param name="autostart" value="$(var autostart)"/>
      <param from="$(var surveyor_params_file)"/>
    </node>
  </group>
  <group>
    <include file="$(find-pkg-share wivi_localization)/launch/localizer.launch.xml">
      <arg name="wait_for_model" value="true"/>
    </include>
  </group>
  <include file="$(find-pkg-share wivi_localization)/launch/wifi.launch.xml"/>
</launch>
