<?xml version="1.0"?>
<!-- Records what `wivi import` needs. Drive the robot around while SLAM or AMCL runs. -->
<launch>
  <arg name="bag" default="survey_bag" description="A new folder for the recording."/>
  <arg name="images" default="image_raw/compressed" description="Or image_raw: 50 MB a second for four cameras."/>
  <arg name="namespace" default="" description="The robot's namespace."/>

  <let name="signals" value="wifi/(csi|scan)|camera_[^/]+/(camera_info|$(var images))"/>
  <let name="prefix" value="$(eval '&quot;$(var namespace)&quot;.strip(&quot;/&quot;)')"/>

  <include file="$(find-pkg-share wivi_localization)/launch/wifi.launch.xml"/>
  <executable output="screen" sigterm_timeout="30"
              cmd="ros2 bag record --output $(var bag) --regex ^(/$(var prefix))?/(tf|tf_static|map|odom|amcl_pose|wivi/status|$(var signals))$"/>
</launch>
