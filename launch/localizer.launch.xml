<?xml version="1.0"?>
<!-- One localizer node, with RViz if asked. The other launch files include this one. -->
<launch>
  <arg name="method" default="lrf_wivi" description="Localizer node to start: lrf_wivi for CSI, or jvwl for WiFi scans."/>
  <arg name="model" default="" description="The model folder that `wivi train` wrote."/>
  <arg name="camera_topics" default=""
       description="NAME:=TOPIC for each camera whose images are not on camera_NAME/image_raw."/>
  <arg name="namespace" default="" description="The robot's namespace."/>
  <arg name="shared_tf" default="true" description="Use /tf. If false, use NAMESPACE/tf, as a namespaced Nav2 does."/>
  <arg name="params_file" default="$(find-pkg-share wivi_localization)/config/$(var method).yaml"
       description="Parameter file of the localizer. Its values override the launch arguments."/>
  <arg name="use_sim_time" default="false" description="Use the time on /clock, as from a bag or a simulator."/>
  <arg name="autostart" default="true" description="Configure and activate at the start. If false, a lifecycle manager must do that."/>
  <arg name="wait_for_model" default="false" description="If the model cannot be read, keep running until wivi/load_model loads one."/>
  <arg name="cmd_vel_topic" default="cmd_vel" description="Topic for velocity commands to the base. Only wivi/look_around uses it."/>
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
