<?xml version="1.0"?>
<!-- Four USB cameras through usb_cam. docs/cameras.md says how to measure the mounts. -->
<launch>
  <arg name="front_device" default="/dev/video0" description="Video device of the front camera."/>
  <arg name="left_device" default="/dev/video2" description="Video device of the left camera."/>
  <arg name="back_device" default="/dev/video4" description="Video device of the back camera."/>
  <arg name="right_device" default="/dev/video6" description="Video device of the right camera."/>
  <arg name="front_mount" default="--x 0.1 --z 0.5" description="Pose of this camera's lens in base_frame, as options of static_transform_publisher."/>
  <arg name="left_mount" default="--y 0.1 --z 0.5 --yaw 1.5708" description="Pose of this camera's lens in base_frame, as options of static_transform_publisher."/>
  <arg name="back_mount" default="--x -0.1 --z 0.5 --yaw 3.1416" description="Pose of this camera's lens in base_frame, as options of static_transform_publisher."/>
  <arg name="right_mount" default="--y -0.1 --z 0.5 --yaw -1.5708" description="Pose of this camera's lens in base_frame, as options of static_transform_publisher."/>

  <include file="$(find-pkg-share wivi_localization)/launch/camera.launch.xml">
    <arg name="name" value="front"/>
    <arg name="device" value="$(var front_device)"/>
    <arg name="mount" value="$(var front_mount)"/>
  </include>
  <include file="$(find-pkg-share wivi_localization)/launch/camera.launch.xml">
    <arg name="name" value="left"/>
    <arg name="device" value="$(var left_device)"/>
    <arg name="mount" value="$(var left_mount)"/>
  </include>
  <include file="$(find-pkg-share wivi_localization)/launch/camera.launch.xml">
    <arg name="name" value="back"/>
    <arg name="device" value="$(var back_device)"/>
    <arg name="mount" value="$(var back_mount)"/>
  </include>
  <include file="$(find-pkg-share wivi_localization)/launch/camera.launch.xml">
    <arg name="name" value="right"/>
    <arg name="device" value="$(var right_device)"/>
    <arg name="mount" value="$(var right_mount)"/>
  </include>
</launch>
