<?xml version="1.0"?>
<!-- One localizer node, with RViz if asked. The other launch files include this one. -->
<launch>
  <arg name="method" default="lrf_wivi" description="lrf_wivi for CSI, jvwl for WiFi scans."/>
  <arg name="model" default="" description="The folder that `wivi train` wrote."/>
  <arg name="camera_topics" default=""
       description="NAME:=TOPIC for each camera whose images are not on camera_NAME/image_raw."/>
  <arg name="namespace" default="" description="The robot's namespace."/>
  <arg name="shared_tf" default="true" description="False reads NAMESPACE/tf, as a namespaced Nav2 does."/>
  <arg name="params_file" default="$(find-pkg-share wivi_localization)/config/$(var method).yaml"
       description="A value in it wins over a launch argument."/>
  <arg name="use_sim_time" default="false" description="For a bag or a simulator."/>
  <arg name="autostart" default="true" description="False leaves it to a lifecycle manager."/>
  <arg name="wait_for_model" default="false" description="Stay up until wivi/load_model."/>
  <arg name="cmd_vel_topic" default="cmd_vel" description="The base's velocity command, for wivi/look_around."/>
  <arg name="rviz" default="false" description="Start RViz."/>

  <group>
    <push-ros-namespace namespace="$(var namespace)"/>
    <set_remap unless="$(var shared_tf)" from="/tf" to="tf"/>
    <set_remap unless="$(var shared_tf)" from="/tf_static" to="tf_static"/>
    <node pkg="wivi_localization" exec="$(var method)_node" output="screen">
      <param name="model" value="$(var model)" type="str"/>
      <param name="camera_topics" value="$(var camera_topics)" type="str"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
      <param name="autostart" value="$(var autostart)"/>
      <param name="wait_for_model" value="$(var wait_for_model)"/>
      <remap from="cmd_vel" to="$(var cmd_vel_topic)"/>
      <param from="$(var params_file)"/>
    </node>
    <node if="$(var rviz)" pkg="rviz2" exec="rviz2"
          args="-d $(find-pkg-share wivi_localization)/config/wivi.rviz">
      <param name="use_sim_time" value="$(var use_sim_time)"/>
    </node>
  </group>
</launch>
