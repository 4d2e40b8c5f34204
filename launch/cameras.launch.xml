<?xml version="1.0"?>
<!-- Four USB cameras through usb_cam. Measure the mounts: docs/cameras.md. -->
<launch>
  <arg name="front_device" default="/dev/video0" description="The front camera."/>
  <arg name="left_device" default="/dev/video2" description="The left camera."/>
  <arg name="back_device" default="/dev/video4" description="The back camera."/>
  <arg name="right_device" default="/dev/video6" description="The right camera."/>
  <arg name="front_mount" default="--x 0.1 --z 0.5" description="Its lens on the base."/>
  <arg name="left_mount" default="--y 0.1 --z 0.5 --yaw 1.5708" description="Its lens on the base."/>
  <arg name="back_mount" default="--x -0.1 --z 0.5 --yaw 3.1416" description="Its lens on the base."/>
  <arg name="right_mount" default="--y -0.1 --z 0.5 --yaw -1.5708" description="Its lens on the base."/>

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
